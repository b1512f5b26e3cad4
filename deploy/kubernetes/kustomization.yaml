# See docs/deployment.md. The Secret "hookwell" is yours to create: none is kept here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - migrate.yaml
  - receiver.yaml
  - worker.yaml

images:
  - name: hookwell
    newName: registry.example.com/hookwell
    newTag: dev

# A generated name changes with the content, so an edit rolls the pods.
configMapGenerator:
  - name: hookwell-config
    files: [hookwell.yaml]
  - name: hookwell-env
    literals:
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - TEMPORAL_NAMESPACE=default
