apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: fraudstream-kafka
spec:
  secretTargetRef:
    - {parameter: ca, name: fraud-cluster-ca-cert, key: ca.crt}
    - {parameter: cert, name: fraudstream-worker, key: user.crt}
    - {parameter: key, name: fraudstream-worker, key: user.key}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fraudstream-worker
spec:
  scaleTargetRef: {name: fraudstream-worker}
  minReplicaCount: 2
  maxReplicaCount: 12 # Each worker needs a partition of its own.
  triggers:
    - type: kafka
      authenticationRef: {name: fraudstream-kafka}
      metadata:
        bootstrapServers: fraud-kafka-bootstrap.fraudstream.svc:9093
        consumerGroup: fraud.workers
        topic: fraud.transactions
        tls: enable
        offsetResetPolicy: earliest
        lagThreshold: "100000" # docs/deployment.md explains this figure.
