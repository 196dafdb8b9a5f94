apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fraudstream
resources:
  - namespace.yaml
  - kafka.yaml
  - topics.yaml
  - users.yaml
  - worker.yaml
  - scaling.yaml
  - trial.yaml
  - trial-topics.yaml
configMapGenerator:
  - name: fraudstream-client
    files: [client.properties]
images:
  - {name: fraudstream, newName: registry.example.com/fraudstream, newTag: 0.2.0}
