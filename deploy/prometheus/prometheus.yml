global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yaml, server_alerts.yaml]

scrape_configs:
  - job_name: railstream
    metrics_path: /metrics
    # Compose gives the name one address for each replica.
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464, refresh_interval: 10s}
  - job_name: railstream-server
    dns_sd_configs:
      - {names: [server], type: A, port: 9464, refresh_interval: 10s}
