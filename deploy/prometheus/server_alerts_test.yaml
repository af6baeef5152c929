# promtool test rules deploy/prometheus/server_alerts_test.yaml
rule_files: [server_alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one healthy replica is enough
    interval: 1m
    input_series:
      - {series: 'railstream_server_database_up{instance="a"}', values: 1x9 0x10}
      - {series: 'railstream_server_database_up{instance="b"}', values: 0x20}
      - {series: 'railstream_server_feed_stale{instance="a"}', values: 0x9 1x10}
      - {series: 'railstream_server_feed_stale{instance="b"}', values: 1x20}
    promql_expr_test:
      - eval_time: 9m
        expr: &firing 'sum by (alertname) (ALERTS{alertstate="firing"})'
        exp_samples: []
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamServerDown"}', value: 1}
          - {labels: '{alertname="RailstreamServerFeedStale"}', value: 1}

  - name: a blocked outbox, a skipped message and a serious alert fire, and a minor alert does not
    interval: 1m
    input_series:
      - {series: railstream_server_database_up, values: 1x60}
      - {series: railstream_server_pending_outputs, values: 0 2 0x12 3x9 0x30}
      - {series: railstream_server_invalid_messages_total, values: 4x14 5x40}
      - {series: 'railstream_server_open_alerts{grade="general_d"}', values: 9x60}
      - {series: 'railstream_server_open_alerts{grade="major"}', values: 0x8 1x15 0x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamServerOutputBlocked"}', value: 1}
          - {labels: '{alertname="RailstreamServerSkippedMessage"}', value: 1}
          - {labels: '{alertname="RailstreamAlertUnacknowledged"}', value: 1}
      - {eval_time: 35m, expr: *firing, exp_samples: []}
