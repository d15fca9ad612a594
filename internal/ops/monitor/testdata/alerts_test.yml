rule_files: [../../../../deploy/alerts.yml]
tests:
  - name: a slow import is no incident
    interval: 1m
    input_series:
      - {series: 'aftersave_workers', values: 4x30}
      - {series: 'aftersave_delay_target_seconds', values: 5x30}
      - {series: 'aftersave_database_up', values: 1x30}
      - {series: 'aftersave_redis_up', values: 1x30}
      - {series: 'aftersave_log_dropped_lines_total', values: 500x30}
      - {series: 'aftersave_redis_restricted{reason="unknown_limit"}', values: 1x30}
      - {series: 'aftersave_queue_oldest_waiting_seconds{kind="product.postprocess",source="import"}', values: 0+60x30}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="import",le="60"}', values: 0x30}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="import",le="+Inf"}', values: 0+900x30}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save",le="5"}', values: 0+9x30}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save",le="+Inf"}', values: 0+9x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: each fault fires its alert
    interval: 1m
    input_series:
      - {series: 'aftersave_delay_target_seconds', values: 5x70}
      - {series: 'aftersave_outbox_oldest_seconds', values: 0+60x70}
      - {series: 'aftersave_outbox_rejected_rows', values: 1x70}
      - {series: 'aftersave_source_view_up', values: 0x70}
      - {series: 'aftersave_source_held_deletes', values: 40x70}
      - {series: 'aftersave_database_up', values: 0x70}
      - {series: 'aftersave_redis_up', values: 0x70}
      - {series: 'aftersave_log_dropped_lines_total', values: 0+5x70}
      - {series: 'aftersave_redis_restricted{reason="memory"}', values: 1x70}
      - {series: 'aftersave_queue_oldest_waiting_seconds{kind="product.postprocess",source="save"}', values: 0+60x70}
      - {series: 'aftersave_queue_oldest_waiting_seconds{kind="notify.deliver",source="save"}', values: 0+60x70}
      - {series: 'aftersave_queue_paused{kind="notify.deliver"}', values: 1x70}
      - {series: 'aftersave_queue_jobs{kind="product.postprocess",source="save",state="retrying"}', values: 2x70}
      - {series: 'aftersave_queue_jobs{kind="product.postprocess",source="import",state="failed"}', values: 1x70}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save",le="5"}', values: 0+8x70}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save",le="10"}', values: 0+10x70}
      - {series: 'aftersave_job_delay_seconds_bucket{kind="product.postprocess",source="save",le="+Inf"}', values: 0+10x70}
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="AftersaveSavesLate"}', value: 1}
          - {labels: '{alertname="AftersaveQueueStalled",kind="product.postprocess"}', value: 1}
          - {labels: '{alertname="AftersaveQueuePaused",kind="notify.deliver"}', value: 1}
          - {labels: '{alertname="AftersaveSavesRetrying"}', value: 1}
          - {labels: '{alertname="AftersaveJobsFailed",kind="product.postprocess"}', value: 1}
          - {labels: '{alertname="AftersaveOutboxStalled"}', value: 1}
          - {labels: '{alertname="AftersaveSourceUnreadable"}', value: 1}
          - {labels: '{alertname="AftersaveSourceDeletesHeld"}', value: 1}
          - {labels: '{alertname="AftersaveSourceRowsRejected"}', value: 1}
          - {labels: '{alertname="AftersaveDatabaseUnreachable"}', value: 1}
          - {labels: '{alertname="AftersaveRedisUnreachable"}', value: 1}
          - {labels: '{alertname="AftersaveRedisRestricted"}', value: 1}
          - {labels: '{alertname="AftersaveLogLinesDropped"}', value: 1}
          - {labels: '{alertname="AftersaveDown"}', value: 1}
