apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: railstream-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: railstream-server}
