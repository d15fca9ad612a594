# Prometheus alert rules for aftersave. Every process reports the same queue, hence max().
# With several installations, add the label that tells them apart to each "by".
groups:
  - name: aftersave
    rules:
      - alert: AftersaveSavesLate
        expr: >
          histogram_quantile(0.95, sum by (le) (rate(aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save"}[5m])))
          > max(aftersave_delay_target_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Saves start later than --delay-target. The pipeline page names the cause.

      # A queue in which nothing starts records no delay, so the rule above cannot see it.
      - alert: AftersaveQueueStalled
        expr: >
          max by (kind) (aftersave_queue_oldest_waiting_seconds{source="save"})
          > scalar(max(aftersave_delay_target_seconds)) + 60
          unless max by (kind) (aftersave_queue_paused) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A save's {{ $labels.kind }} job is over a minute late and has not started.

      - alert: AftersaveQueuePaused
        expr: max by (kind) (aftersave_queue_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} jobs have been paused for an hour. See `aftersave jobs resume`.

      - alert: AftersaveSavesRetrying
        expr: max(aftersave_queue_jobs{kind="product.postprocess",source="save",state="retrying"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Saves have been failing and retrying for 15 minutes. `aftersave jobs list` shows the errors.

      - alert: AftersaveJobsFailed
        expr: sum by (kind) (max by (kind, source) (aftersave_queue_jobs{state="failed"})) > 0
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.kind }} jobs have given up, and are kept until `aftersave jobs retry`.

      - alert: AftersaveOutboxStalled
        expr: >
          max(aftersave_outbox_oldest_seconds) > scalar(max(aftersave_delay_target_seconds)) + 60
          unless max(aftersave_queue_paused{kind="source.sync"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A row of the shop's has waited in the outbox for over a minute. The pipeline page names the cause.

      - alert: AftersaveSourceUnreadable
        expr: min(aftersave_source_view_up) == 0 unless max(aftersave_queue_paused{kind="source.sync"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The source view cannot be read, so the shop's saves wait. `aftersave source validate` shows why.

      - alert: AftersaveSourceDeletesHeld
        expr: max(aftersave_source_held_deletes) > 0
        labels: {severity: critical}
        annotations:
          summary: The source view lacks {{ $value }} products. Repair it, or run `aftersave source reconcile --allow-deletes`.

      - alert: AftersaveSourceRowsRejected
        expr: max(aftersave_source_rejected_rows) > 0 or max(aftersave_outbox_rejected_rows) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some of the shop's rows could not be saved. `GET /source` lists them with their errors.

      - alert: AftersaveDatabaseUnreachable
        expr: aftersave_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The process at {{ $labels.instance }} cannot read its database.

      - alert: AftersaveRedisUnreachable
        expr: aftersave_redis_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The process at {{ $labels.instance }} cannot reach Redis. Jobs still run, found through the database.

      - alert: AftersaveRedisRestricted
        expr: max by (reason) (aftersave_redis_restricted{reason!="unknown_limit"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Redis is not fully used ({{ $labels.reason }}). The database stands in; `GET /queues` has the detail.

      - alert: AftersaveLogLinesDropped
        expr: increase(aftersave_log_dropped_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The process at {{ $labels.instance }} drops log lines, because its standard output is not read or is closed.

      - alert: AftersaveDown
        expr: absent(aftersave_workers)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No aftersave process answers Prometheus.
