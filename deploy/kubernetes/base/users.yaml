# This is all that a worker needs with default options, history and rules. KEDA reads the lag as this user too.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: fraudstream-worker
  labels: {strimzi.io/cluster: fraud}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: fraud.transactions}, operations: [Read]}
      - {resource: {type: topic, name: fraud.alerts}, operations: [Write]}
      - {resource: {type: topic, name: fraud.dead-letters}, operations: [Write]}
      - {resource: {type: topic, name: fraud.suppressed-alerts}, operations: [Write]}
      - {resource: {type: topic, name: fraud.trial-alerts}, operations: [Write]}
      - {resource: {type: topic, name: fraud.labels}, operations: [Read, DescribeConfigs]}
      - {resource: {type: topic, name: fraud.history}, operations: [Read, Write, DescribeConfigs]}
      - {resource: {type: topic, name: fraud.history-notes}, operations: [Read, Write, DescribeConfigs]}
      - {resource: {type: topic, name: fraud.history-secret}, operations: [Read, Write]}
      - {resource: {type: group, name: fraud.workers}, operations: [Read]}
---
# The replay, the worker and the subscriber of trial.yaml share this user. It reaches no real topic.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: fraudstream-trial
  labels: {strimzi.io/cluster: fraud}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: trial.transactions}, operations: [Read, Write]}
      - {resource: {type: topic, name: trial.labels}, operations: [Write]}
      - {resource: {type: topic, name: trial.alerts}, operations: [Read, Write]}
      - {resource: {type: topic, name: trial.dead-letters}, operations: [Write]}
      - {resource: {type: group, name: trial.workers}, operations: [Read]}
