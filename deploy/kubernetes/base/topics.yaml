# Records are kept for seven days, and history for 60, which suits windows of up to 42. Labels and
# the alerts that they judge are kept for 400. Alerts that a webhook has refused are kept for ever.
# No topic has a cap on its size, since a cap would delete records that nobody has read. Every broker
# holds every partition, so size its disk in kafka.yaml to match.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.transactions
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 12
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 604800000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.labels
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 34560000000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 34560000000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.shadow-alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 34560000000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.suppressed-alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 34560000000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.trial-alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 604800000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.undelivered-alerts
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: -1, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.scores
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 604800000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.dead-letters
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 3
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 604800000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.history
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 12
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: 5184000000, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.history-notes
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 1
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: -1, retention.bytes: -1, segment.bytes: 134217728}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: fraud.history-secret
  labels: {strimzi.io/cluster: fraud}
spec:
  partitions: 1
  replicas: 3
  config: {min.insync.replicas: 2, retention.ms: -1, retention.bytes: -1, segment.bytes: 134217728}
