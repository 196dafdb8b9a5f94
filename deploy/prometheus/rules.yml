# docs/operations.md says what to do about each of these.
groups:
  - name: fraudstream
    rules:
      - record: fraudstream:transactions:rate10m
        expr: sum(rate(fraudstream_transactions_total[10m]))
      - record: fraudstream:alert_share:ratio_rate10m
        expr: sum(rate(fraudstream_alerts_total{role="live"}[10m])) / fraudstream:transactions:rate10m

      - alert: NoWorkerReady
        expr: absent(fraudstream_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No worker is ready.}

      - alert: LagHigh
        # More than a minute's work is waiting.
        expr: max(fraudstream_group_lag_records) > 1000 + 60 * sum(rate(fraudstream_transactions_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Workers are falling behind.}

      - alert: RecordsLost
        # Losses are mostly found as a worker starts, before its first scrape, so no increase shows.
        expr: >
          sum(
            (fraudstream_records_lost_total > 0 unless fraudstream_records_lost_total offset 15m)
            or increase(fraudstream_records_lost_total[15m]) > 0
          )
        labels: {severity: critical}
        annotations: {summary: Retention deleted transactions before they were scored.}

      - alert: DeadLetterShareHigh
        expr: >
          sum(rate(fraudstream_transactions_total{outcome="dead_lettered"}[10m]))
          / fraudstream:transactions:rate10m > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Over 1% of records are being refused.}

      - alert: AlertRateSpike
        expr: >
          fraudstream:alert_share:ratio_rate10m > 5 * (
            sum(rate(fraudstream_alerts_total{role="live"}[6h] offset 30m))
            / sum(rate(fraudstream_transactions_total[6h] offset 30m))
          )
          and sum(increase(fraudstream_alerts_total{role="live"}[10m])) > 20
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The share of alerts is over five times the usual.}

      - alert: NoAlerts
        expr: >
          sum(increase(fraudstream_alerts_total{role="live"}[1h])) == 0
          and sum(increase(fraudstream_transactions_total[1h])) > 20000
        for: 5m
        labels: {severity: critical}
        annotations: {summary: An hour of traffic has raised no alert.}

      - alert: FeatureDrift
        expr: avg by (feature) (fraudstream_feature_drift) > 0.25
        for: 12h # long enough to outlast the difference between day and night
        labels: {severity: info}
        annotations: {summary: "{{ $labels.feature }} has moved away from the training data."}

      - alert: FeatureGapsHigh
        expr: max by (feature, kind) (fraudstream_feature_gaps_high) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.feature }} is {{ $labels.kind }} far more often than in training."}

      - alert: HistoryIncomplete
        expr: >
          sum(rate(fraudstream_history_incomplete_total{role="live"}[10m]))
          / fraudstream:transactions:rate10m > 0.01
        for: 1h
        labels: {severity: warning}
        annotations: {summary: Transactions are being scored without their whole history.}

      - alert: RuleFlood
        expr: >
          sum by (rule) (rate(fraudstream_rule_hits_total{then="alert", trial="false"}[5m]))
          / scalar(sum(rate(fraudstream_transactions_total[5m]))) > 0.02
          and sum by (rule) (increase(fraudstream_rule_hits_total{then="alert", trial="false"}[5m])) > 50
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "The rule {{ $labels.rule }} matches over 2% of transactions."}

      - alert: SuppressionFlood
        expr: >
          sum(increase(fraudstream_transactions_total{outcome="suppressed"}[10m]))
          > 20 + sum(increase(fraudstream_alerts_total{role="live"}[10m]))
        for: 1m
        labels: {severity: warning}
        annotations: {summary: Rules hold back more alerts than go out.}

      - alert: RuleFieldMissing
        expr: >
          sum by (field) (rate(fraudstream_rule_field_gaps_total[10m]))
          / scalar(fraudstream:transactions:rate10m) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Rules cannot read {{ $labels.field }} in most transactions."}

      - alert: RulesRefused
        expr: sum(increase(fraudstream_rule_swaps_total{result="refused"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: A worker refused new rules or lists and kept the old ones.}

      - alert: ModelRefused
        expr: sum(increase(fraudstream_model_swaps_total{result="refused"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: A worker refused a new bundle and kept the old one.}
