apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: railstream
spec:
  # The job takes this pod label's value, `railstream`, which the alert rules expect.
  # By default it would be NAMESPACE/railstream.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: railstream}
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 10s}
