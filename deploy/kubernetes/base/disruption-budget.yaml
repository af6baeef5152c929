apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: railstream
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: railstream}
