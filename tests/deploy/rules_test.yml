# promtool test rules tests/deploy/rules_test.yml
rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - name: steady traffic raises nothing
    interval: 1m
    input_series:
      - {series: 'fraudstream_ready', values: 1x800}
      - &passed {series: 'fraudstream_transactions_total{outcome="passed"}', values: 0+6000x800}
      - {series: 'fraudstream_transactions_total{outcome="dead_lettered"}', values: 0+6x800}
      - {series: 'fraudstream_alerts_total{role="live"}', values: 0+10x800}
      - {series: 'fraudstream_group_lag_records', values: 500x800}
      - {series: 'fraudstream_records_lost_total', values: 0x800}
      - {series: 'fraudstream_feature_drift{feature="V1"}', values: 0.1x800}
      - {series: 'fraudstream_model_swaps_total{result="refused"}', values: 0x800}
      - {series: 'fraudstream_transactions_total{outcome="suppressed"}', values: 0+3x800}
      - {series: 'fraudstream_rule_hits_total{rule="a",then="alert",trial="false"}', values: 0+20x800}
      - {series: 'fraudstream_rule_hits_total{rule="b",then="alert",trial="true"}', values: 0+900x800}
      - {series: 'fraudstream_rule_hits_total{rule="c",then="suppress",trial="false"}', values: 0+900x800}
      - {series: 'fraudstream_rule_field_gaps_total{field="promo"}', values: 0+60x800}
      - {series: 'fraudstream_rule_swaps_total{result="refused"}', values: 0x800}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[13h])', eval_time: 13h, exp_samples: []}

  - name: NoWorkerReady
    interval: 1m
    input_series:
      - {series: 'fraudstream_ready', values: 1x100 0x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="NoWorkerReady", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: LagHigh
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_group_lag_records', values: 500x100 90000x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="LagHigh", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: RecordsLost
    interval: 1m
    input_series:
      - {series: 'fraudstream_records_lost_total', values: _x100 37x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RecordsLost", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: RecordsLost
    interval: 1m
    input_series:
      - {series: 'fraudstream_records_lost_total', values: 0x100 37x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RecordsLost", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: DeadLetterShareHigh
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_transactions_total{outcome="dead_lettered"}', values: 0x100 0+600x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadLetterShareHigh", alertstate="firing"})
        eval_time: 115m
        exp_samples: [{labels: '{}', value: 1}]

  - name: AlertRateSpike
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_alerts_total{role="live"}', values: 0+10x100 1000+200x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="AlertRateSpike", alertstate="firing"})
        eval_time: 115m
        exp_samples: [{labels: '{}', value: 1}]

  - name: NoAlerts
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_alerts_total{role="live"}', values: 0+10x100 1000x100}
    promql_expr_test:
      - expr: count(ALERTS{alertname="NoAlerts", alertstate="firing"})
        eval_time: 170m
        exp_samples: [{labels: '{}', value: 1}]

  - name: FeatureDrift
    interval: 1m
    input_series:
      - {series: 'fraudstream_feature_drift{feature="V1"}', values: 0.4x800}
    promql_expr_test:
      - expr: count(ALERTS{alertname="FeatureDrift", alertstate="firing"})
        eval_time: 13h
        exp_samples: [{labels: '{}', value: 1}]

  - name: FeatureGapsHigh
    interval: 1m
    input_series:
      - {series: 'fraudstream_feature_gaps_high{feature="shop", kind="unseen"}', values: 0x20 1x20}
      - {series: 'fraudstream_feature_gaps_high{feature="age", kind="empty"}', values: 0x40}
    promql_expr_test:
      - expr: count(ALERTS{alertname="FeatureGapsHigh", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{}', value: 1}]

  - name: HistoryIncomplete
    interval: 1m
    input_series:
      - {series: 'fraudstream_transactions_total{outcome="passed"}', values: 0+1000x200}
      - {series: 'fraudstream_history_incomplete_total{role="live"}', values: 0+1x100 100+50x100}
    promql_expr_test:
      - expr: count(ALERTS{alertname="HistoryIncomplete", alertstate="firing"})
        eval_time: 100m
        exp_samples: []
      - expr: count(ALERTS{alertname="HistoryIncomplete", alertstate="firing"})
        eval_time: 180m
        exp_samples: [{labels: '{}', value: 1}]

  - name: ModelRefused
    interval: 1m
    input_series:
      - {series: 'fraudstream_model_swaps_total{result="refused"}', values: 0x100 1x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ModelRefused", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: RuleFlood
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_rule_hits_total{rule="new",then="alert",trial="false"}', values: _x100 400+900x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RuleFlood", alertstate="firing"})
        eval_time: 104m
        exp_samples: [{labels: '{}', value: 1}]

  - name: SuppressionFlood
    interval: 1m
    input_series:
      - {series: 'fraudstream_alerts_total{role="live"}', values: 0+10x100 1000x20}
      - {series: 'fraudstream_transactions_total{outcome="suppressed"}', values: 0x100 0+10x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="SuppressionFlood", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: RuleFieldMissing
    interval: 1m
    input_series:
      - *passed
      - {series: 'fraudstream_rule_field_gaps_total{field="promo"}', values: 0x80 0+6000x40}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RuleFieldMissing", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]

  - name: RulesRefused
    interval: 1m
    input_series:
      - {series: 'fraudstream_rule_swaps_total{result="refused"}', values: 0x100 1x20}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RulesRefused", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{}', value: 1}]
