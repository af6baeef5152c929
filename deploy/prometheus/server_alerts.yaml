# Leave this file out if you run no server.
groups:
  - name: railstream-server
    rules:
      - alert: RailstreamServerDown
        expr: absent(railstream_server_database_up == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server is running with its database, so no incident changes are published.
          action: Read the server's log. The workers' alert topics are not affected.

      - alert: RailstreamServerFeedStale
        expr: min(railstream_server_feed_stale) > 0 or min(min_over_time(railstream_server_lag_messages[2m])) > 10000
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server is keeping up with the topics.
          action: Read `feed` in /api/status, and the server's log.

      - alert: RailstreamServerOutputBlocked
        expr: min(railstream_server_pending_outputs) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The server cannot publish its changes, conflicts or decisions.
          action: The server's log names the topic and the broker's error.

      - alert: RailstreamServerSkippedMessage
        expr: max(railstream_server_invalid_messages_total) > max(min_over_time(railstream_server_invalid_messages_total[15m]))
        labels: {severity: warning}
        annotations:
          summary: The server could not store a message.
          action: The server's log has its topic, partition and offset.

      - alert: RailstreamAlertUnacknowledged
        expr: max by (grade) (railstream_server_open_alerts{grade=~"especially_major|major|relatively_major"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Nobody has acknowledged a {{ $labels.grade }} alert.
          action: Open the console.
