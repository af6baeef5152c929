apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaled-object.yaml]
patches:
  # Otherwise each `kubectl apply` would reset the number that KEDA chose.
  - target: {kind: Deployment, name: railstream}
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'
