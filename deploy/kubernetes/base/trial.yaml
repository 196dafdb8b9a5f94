# The trial sends synthetic transactions, scores them and logs their alerts, all on topics of its
# own. It is idle until it is scaled to 1.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fraudstream-trial
spec:
  replicas: 0
  selector: {matchLabels: {app.kubernetes.io/name: fraudstream-trial}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fraudstream-trial}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - &alerts
          name: alerts
          image: fraudstream
          args: [alerts]
          env:
            - {name: FRAUDSTREAM_PROPERTIES_FILE, value: /etc/fraudstream/client/client.properties}
            - {name: FRAUDSTREAM_TOPIC_PREFIX, value: trial.}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: client, mountPath: /etc/fraudstream/client, readOnly: true}
            - {name: ca, mountPath: /etc/fraudstream/ca, readOnly: true}
            - {name: user, mountPath: /etc/fraudstream/user, readOnly: true}
            - {name: scratch, mountPath: /tmp}
        - <<: *alerts
          name: replay
          args: [replay, --synthetic, --loop, --rate, "1000"]
        - <<: *alerts
          name: worker
          # It serves no metrics, so that Prometheus cannot count it among the real workers.
          args: [worker, --http, "off"]
      volumes:
        - {name: client, configMap: {name: fraudstream-client}}
        - {name: ca, secret: {secretName: fraud-cluster-ca-cert}}
        - {name: user, secret: {secretName: fraudstream-trial}}
        - {name: scratch, emptyDir: {}}
