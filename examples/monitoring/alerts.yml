# Prometheus alerting rules. They expect the scrape job to be called natron.
groups:
  - name: natron
    rules:
      - alert: NatronDown
        expr: up{job="natron"} == 0 or absent(up{job="natron"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Natron does not answer. Unless another instance listens, Salt's events are being missed.

      - alert: NatronNotReady
        expr: natron_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. /readyz says why."

      - alert: NatronHasNoOwner
        expr: max by (job) (natron_owner) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No instance is carrying out runs. Check NATS and the disk.

      - alert: NatronMasterDisconnected
        expr: natron_salt_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the master's event socket. Is salt-master running?"

      - alert: NatronMissedEvents
        expr: increase(natron_salt_gaps_total[15m]) > 0 or increase(natron_salt_dropped_frames_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Some of the master's events were missed. `natron events natron/salt/gap` says when.

      - alert: NatronUndecodableEvents
        expr: increase(natron_salt_undecodable_frames_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The master sent frames that are not events. See the log.

      - alert: NatronLagging
        expr: natron_lag_events > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events have yet to be matched."

      # Runs that wait for a window, or for the end of a freeze, are meant to pile up.
      - alert: NatronQueueGrowing
        expr: natron_queued_runs - natron_held_runs > 100 and deriv(natron_queued_runs[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} runs are queued, and the number is rising. See `natron runs --status waiting`."

      - alert: NatronRuleFailing
        expr: sum by (job, rule) (increase(natron_runs_total{status="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.rule }} are failing. See `natron runs --status failed --rule {{ $labels.rule }}`."

      - alert: NatronFailedRunsLeft
        expr: max by (job) (natron_failed_runs) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} failed runs wait to be retried or dismissed."

      - alert: NatronSinkErrors
        expr: sum by (job, kind) (rate(natron_sink_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} steps have been failing, or getting no answer, for 15 minutes."

      - alert: NatronWebhooksRefused
        expr: sum by (job, code) (increase(natron_webhook_responses_total{code=~"400|401|413|503"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Webhook deliveries are being answered with {{ $labels.code }}."

      - alert: NatronReservedTagUsed
        expr: increase(natron_reserved_events_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "An event from {{ $labels.source }} used a tag that is reserved for webhooks or for Natron."

      - alert: NatronReloadFailed
        expr: natron_reload_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on its last good rules or secrets. `natron check` names the mistake."

      - alert: NatronRulesDiffer
        expr: natron_instances_with_other_rules > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Instances have different rules, so a failover would change what runs.

      # 3 GiB suits the default bus.max_size of 4 GiB.
      - alert: NatronStorageFilling
        expr: natron_storage_bytes > 3 * 1024^3
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.log }} log nears bus.max_size, at which old entries go before bus.retain has passed."

      # 1 GiB is a quarter of the default bus.max_size.
      - alert: NatronFailedRunsFillTheDisk
        expr: natron_failed_runs_bytes > 1024^3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Failed runs hold much of the disk. Retry or dismiss them, or set bus.retain_failed.
