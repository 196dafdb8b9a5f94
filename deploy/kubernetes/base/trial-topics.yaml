# The trial's feed loops for ever, so its topics are capped by size, at about 2 GiB a broker in all.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: trial.transactions
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.bytes: 268435456, segment.bytes: 67108864}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: trial.labels
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 1
  replicas: 3
  config: {min.insync.replicas: 2, retention.bytes: 268435456, segment.bytes: 67108864}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: trial.alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 1
  replicas: 3
  config: {min.insync.replicas: 2, retention.bytes: 268435456, segment.bytes: 67108864}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: trial.dead-letters
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 1
  replicas: 3
  config: {min.insync.replicas: 2, retention.bytes: 268435456, segment.bytes: 67108864}
