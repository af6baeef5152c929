# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: the first and a later dead-lettered incident each fire at once
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_dead_letters_total{task="incidents", cause="not_utf8"}'
        values: _x20 1x19 2x20
    promql_expr_test:
      - eval_time: 19m
        expr: &firing 'sum by (alertname, task) (ALERTS{alertstate="firing"})'
        exp_samples: []
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentDeadLettered", task="incidents"}', value: 1}
      - eval_time: 38m
        expr: *firing
        exp_samples: []
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentDeadLettered", task="incidents"}', value: 1}

  - name: a dead-lettered incident fires even if its worker is gone a moment later
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_dead_letters_total{task="incidents", cause="not_utf8"}'
        values: _x20 1 stale
    promql_expr_test:
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentDeadLettered", task="incidents"}', value: 1}

  - name: a restart does not hide a dead-lettered incident
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_dead_letters_total{task="incidents", cause="not_utf8"}'
        values: 1x60
      - series: 'railstream_messages_total{task="incidents", status="ok"}'
        values: 500x29 3x30
    promql_expr_test:
      - eval_time: 29m
        expr: *firing
        exp_samples: []
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentDeadLettered", task="incidents"}', value: 1}

  - name: other tasks only warn, and a counter at zero is quiet
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_dead_letters_total{task="commands", cause="not_utf8"}'
        values: 0x4 3x9
      - series: 'railstream_dead_letters_total{task="incidents", cause="not_utf8"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamDeadLetters", task="commands"}', value: 1}

  - name: one worker is enough
    interval: 1m
    input_series:
      - series: 'up{job="railstream", instance="a"}'
        values: 1x4 0x20
      - series: 'up{job="railstream", instance="b"}'
        values: 1x9 stale
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples: []
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamNoWorker"}', value: 1}

  - name: lag with progress
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_lag_messages{task="incidents"}'
        values: 5x4 500x30
      - series: 'railstream_unassigned_lag_messages{task="incidents"}'
        values: 0x40
      - series: 'railstream_lag_messages{task="commands"}'
        values: 20000x30
      - series: 'railstream_unassigned_lag_messages{task="commands"}'
        values: 0x40
      - series: 'railstream_messages_total{task="incidents", status="ok"}'
        values: 0+9x30
      - series: 'railstream_messages_total{task="commands", status="ok"}'
        values: 0+9x30
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentsWaiting"}', value: 1}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentsWaiting"}', value: 1}
          - {labels: '{alertname="RailstreamBacklog", task="commands"}', value: 1}

  - name: lag without progress, beside an idle task
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_lag_messages{task="incidents"}'
        values: 1x20
      - series: 'railstream_unassigned_lag_messages{task="incidents"}'
        values: 0x40
      - series: 'railstream_lag_messages{task="commands"}'
        values: 0x20
      - series: 'railstream_unassigned_lag_messages{task="commands"}'
        values: 0x40
      - series: 'railstream_messages_total{task="incidents", status="ok"}'
        values: 0+1x5 5x15
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamStalled", task="incidents"}', value: 1}

  - name: review needs both a share and a number
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_messages_total{task="commands", status="review"}'
        values: 0+30x40
      - series: 'railstream_messages_total{task="commands", status="ok"}'
        values: 0+10x40
      - series: 'railstream_messages_total{task="incidents", status="review"}'
        values: 0+1x40
      - series: 'railstream_messages_total{task="hazards", status="review"}'
        values: 0+10x40
      - series: 'railstream_messages_total{task="hazards", status="ok"}'
        values: 0+30x40
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamReviewRateHigh", task="commands"}', value: 1}

  - name: a rollout that does not end
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_model_info{task="commands", version="old", instance="a"}'
        values: 1x40
      - series: 'railstream_model_info{task="commands", version="new", instance="b"}'
        values: 1x40
      - series: 'railstream_model_info{task="hazards", version="same", instance="a"}'
        values: 1x40
      - series: 'railstream_model_info{task="hazards", version="same", instance="b"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: []
      - eval_time: 31m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamModelsDiffer", task="commands"}', value: 1}

  - name: a rejected reload fires until the files are corrected
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_reload_failed{task="hazards", instance="a"}'
        values: 0x4 1x4 0x4
      - series: 'railstream_reload_failed{task="hazards", instance="b"}'
        values: 0x14
    promql_expr_test:
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamReloadFailed", task="hazards"}', value: 1}
      - eval_time: 11m
        expr: *firing
        exp_samples: []

  - name: the same model with another rule table
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_model_info{task="incidents", version="same", rules_hash="a", instance="a"}'
        values: 1x40
      - series: 'railstream_model_info{task="incidents", version="same", rules_hash="b", instance="b"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 31m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamModelsDiffer", task="incidents"}', value: 1}

  - name: unassigned lag counts once, however many replicas report it
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_lag_messages{task="incidents", instance="a"}'
        values: 60x9 101x9
      - series: 'railstream_lag_messages{task="incidents", instance="b"}'
        values: 60x9 101x9
      - series: 'railstream_unassigned_lag_messages{task="incidents", instance="a"}'
        values: 60x9 101x9
      - series: 'railstream_unassigned_lag_messages{task="incidents", instance="b"}'
        values: 60x9 101x9
      - series: 'railstream_messages_total{task="incidents", status="ok"}'
        values: 0+9x30
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples: []
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamIncidentsWaiting"}', value: 1}

  - name: a worker that is not ready raises one alert, with the cause if it has one
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_ready'
        values: 0x30
      - series: 'railstream_delivery_blocked{task="incidents", cause="group_not_joined"}'
        values: 0x9 1x20
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamNotReady"}', value: 1}
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamDeliveryBlocked", task="incidents"}', value: 1}

  - name: input that expired before the first scrape of a restarted worker, and later
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_expired_messages_total{task="incidents"}'
        values: 25x39 30x9
      - series: 'process_start_time_seconds'
        values: 0x60
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamInputExpired", task="incidents"}', value: 1}
      - eval_time: 30m
        expr: *firing
        exp_samples: []
      - eval_time: 41m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamInputExpired", task="incidents"}', value: 1}

  - name: a replaced input topic, and split keys
    interval: 1m
    input_series:
      - series: 'up{job="railstream"}'
        values: 1x60
      - series: 'railstream_input_recreations_total{task="commands"}'
        values: 0x4 1x30
      - series: 'railstream_split_keys_total'
        values: 0x24 2x9
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamInputRecreated", task="commands"}', value: 1}
      - eval_time: 26m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RailstreamSplitKeys"}', value: 1}
