# Prometheus rules. operations.md says what each alert means and what to do.
groups:
  - name: countersign
    rules:
      - alert: ProcessDown
        expr: up{job="countersign"} == 0
        for: 2m
        labels: {severity: page}
      - alert: NotReady
        expr: countersign_ready == 0
        for: 1m
        labels: {severity: page}
      - alert: NoWorker
        expr: max(countersign_workers) == 0
        for: 1m
        labels: {severity: page}
      - alert: TasksNotStarting
        expr: max(countersign_oldest_unstarted_task_seconds) > 60
        for: 1m
        labels: {severity: page}
      - alert: DiskLow
        expr: countersign_disk_free_bytes < 2e9
        for: 5m
        labels: {severity: page}
      - alert: AuditNotSealed
        expr: min(countersign_oldest_unsealed_event_seconds) > 120
        for: 1m
        labels: {severity: page}
      - alert: OutcomeUnknown
        expr: max(countersign_oldest_request_seconds{kind="reconcile"}) > 900
        labels: {severity: ticket}
      - alert: SourceOut
        expr: countersign_source_up == 0
        for: 2m
        labels: {severity: ticket}
      - alert: ModelsFailing
        expr: sum(rate(countersign_model_call_seconds_count{outcome="failed"}[5m])) > 0.5 * sum(rate(countersign_model_call_seconds_count[5m]))
        for: 5m
        labels: {severity: ticket}
      - alert: Overloaded
        expr: sum(rate(countersign_http_requests_total{status="429"}[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
      - alert: RequestsFailing
        expr: sum(rate(countersign_http_requests_total{status=~"5.."}[5m])) > 0.05 * sum(rate(countersign_http_requests_total[5m]))
        for: 5m
        labels: {severity: ticket}
      - alert: KillSwitchOn
        expr: max(countersign_kill_switches) > 0
        for: 1h
        labels: {severity: ticket}
      - alert: ToolQuarantined
        expr: max(countersign_quarantined_tools) > 0
        labels: {severity: ticket}
      - alert: ReloadRefused
        expr: countersign_reload_refused == 1
        labels: {severity: ticket}
      - alert: PoliciesDiffer
        expr: max(countersign_policies) > 1
        for: 5m
        labels: {severity: ticket}
      - alert: NotificationsStuck
        expr: max(countersign_oldest_notification_seconds) > 900
        labels: {severity: ticket}
