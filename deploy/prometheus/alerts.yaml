# These expect the workers to be scraped as the job `railstream`. docs/guides/failures.md says what to do.
groups:
  - name: railstream
    rules:
      # increase() alone misses a series that begins at 1, and one that is back at its old value after a
      # restart. The second and third terms catch those.
      - record: task_cause:railstream_dead_letters:recent
        expr: |
          group by (task, cause) (
            increase(railstream_dead_letters_total[15m]) > 0
            or (max_over_time(railstream_dead_letters_total[15m]) > 0
                unless railstream_dead_letters_total offset 15m)
            or (railstream_dead_letters_total > 0
                and on (job, instance) resets(railstream_messages_total[15m]) > 0)
          )

      # Each replica that is outside its group reports the whole topic's lag, so that part counts once.
      - record: task:railstream_lag_messages:total
        expr: |
          sum by (task) (railstream_lag_messages - railstream_unassigned_lag_messages)
          + max by (task) (railstream_unassigned_lag_messages)

      - alert: RailstreamDeliveryBlocked
        expr: max by (task, cause) (railstream_delivery_blocked) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.task }} task cannot read its input or write an output ({{ $labels.cause }}).
          action: Read /ready on a worker, or run `railstream doctor`. Both name the fix.

      - alert: RailstreamNotReady
        expr: count(railstream_ready == 0) unless on () railstream_delivery_blocked > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A worker runs but is not ready.
          action: Read its /ready, which says what it waits for.

      # The second term catches a count that was made before the first scrape of a new or restarted worker.
      - alert: RailstreamInputExpired
        expr: |
          group by (task) (
            increase(railstream_expired_messages_total[15m]) > 0
            or (railstream_expired_messages_total > 0
                and on (job, instance) time() - process_start_time_seconds < 900)
          )
        labels: {severity: critical}
        annotations:
          summary: Messages for the {{ $labels.task }} task were deleted before they were read.
          action: The worker's log has the offsets. Have the messages sent again, and raise the topic's retention.

      - alert: RailstreamInputRecreated
        expr: group by (task) (increase(railstream_input_recreations_total[15m]) > 0)
        labels: {severity: warning}
        annotations:
          summary: The input topic of {{ $labels.task }} was deleted and created again.
          action: If the old topic held unread messages, have them sent again.

      - alert: RailstreamSplitKeys
        expr: group(increase(railstream_split_keys_total[1h]) > 0)
        labels: {severity: warning}
        annotations:
          summary: Reports of one incident arrive on different partitions, so they can be graded out of order.
          action: Give every sender the same keys and partitioner. Consumers can order records by reported_at.

      - alert: RailstreamIncidentDeadLettered
        expr: task_cause:railstream_dead_letters:recent{task="incidents"}
        labels: {severity: critical}
        annotations:
          summary: An incident report was refused ({{ $labels.cause }}), so an accident may have raised no alert.
          action: Have a person grade it now. `railstream replay --dry-run --tasks incidents` says where it is.

      - alert: RailstreamDeadLetters
        expr: task_cause:railstream_dead_letters:recent{task!="incidents"}
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.task }} task refused messages ({{ $labels.cause }}).
          action: Fix the cause, then run `railstream replay`.

      - alert: RailstreamNoWorker
        expr: absent(up{job="railstream"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker answers, so no incident is being graded.
          action: Read the worker's last log lines, and run `railstream doctor`.

      - alert: RailstreamIncidentsWaiting
        expr: sum(task:railstream_lag_messages:total{task="incidents"}) > 100
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Incident reports are queuing, so alerts are late.
          action: Add replicas, or give incidents workers of their own.

      - alert: RailstreamStalled
        expr: |
          task:railstream_lag_messages:total > 0
          unless sum by (task) (rate(railstream_messages_total[2m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Messages wait for the {{ $labels.task }} task, and none is being processed.
          action: Read the worker's log, and run `railstream doctor`.

      - alert: RailstreamBacklog
        expr: task:railstream_lag_messages:total{task!="incidents"} > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.task }} task is far behind.
          action: Add replicas, up to one for each partition.

      - alert: RailstreamReviewRateHigh
        expr: |
          sum by (task) (increase(railstream_messages_total{status="review"}[1h]))
            / sum by (task) (increase(railstream_messages_total[1h])) > 0.5
          and sum by (task) (increase(railstream_messages_total[1h])) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most {{ $labels.task }} records need review.
          action: Read the reasons on the review topic. The texts may have changed.

      - alert: RailstreamReloadFailed
        expr: max by (task) (railstream_reload_failed) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A worker rejected the changed model or files of {{ $labels.task }}, and runs the old ones.
          action: Read the cause in its log. Correct the files, or roll the model back, before a worker restarts.

      - alert: RailstreamModelsDiffer
        expr: |
          count by (task) (
            group by (task, version, rules_hash, lexicon_hash, problem_library_hash) (railstream_model_info)
          ) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Replicas run different {{ $labels.task }} models, rule tables, lexicons or problem libraries.
          action: Finish the rollout, or roll it back.
