apiVersion: 1
providers:
  - name: railstream
    type: file
    options: {path: /etc/grafana/dashboards}
