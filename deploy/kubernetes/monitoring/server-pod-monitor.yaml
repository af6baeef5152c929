apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: railstream-server
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: railstream-server}
  podMetricsEndpoints:
    - {port: http, interval: 10s}
