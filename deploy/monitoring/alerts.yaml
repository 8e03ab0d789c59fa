# Alerts for a Prometheus that scrapes Kaon. alerts_test.yaml has an example of each.
groups:
  - name: kaon-server
    rules:
      - alert: KaonUnreachable
        expr: up{job="kaon"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Kaon at {{ $labels.instance }} cannot be scraped.
          description: The server is down, or the token has expired. Try `kaon status`.
      - alert: KaonProcessDown
        expr: kaon_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Kaon's {{ $labels.process }} does not answer.
          description: It keeps ending, or is stuck. The server's log says why.
      - alert: KaonRoleMissing
        expr: |
          count by (job) (kaon_up{role="controller"})
            unless count by (job) (count by (job, role) (kaon_up{role=~"router|executor|builder"})) == 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Kaon has no router, no executor or no builder.
          description: See which of the release's pods are not running.
      - alert: KaonProcessRestarting
        expr: changes(kaon_process_start_time_seconds{process!~"trigger-.*"}[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: Kaon's {{ $labels.process }} has started {{ $value }} times in 15 minutes.
          description: The server's log says why it ends.
      - alert: KaonDescriptorsLow
        expr: kaon_process_open_fds / kaon_process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Kaon's {{ $labels.process }} has {{ $value | humanizePercentage }} of its descriptors open.
          description: Raise the server's limit on open files.
      - alert: KaonDiskLow
        expr: kaon_disk_free_bytes / kaon_disk_size_bytes < 0.1 and kaon_disk_free_bytes < 10 * 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Kaon's disk has {{ $value | humanizePercentage }} left.
          description: When it is full, deploys and events are refused.
      - alert: KaonQueueFilling
        expr: kaon_queue_used_bytes / kaon_queue_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The built-in queue is {{ $value | humanizePercentage }} full.
          description: When it is full, events are refused. Purge dead letters, or raise maxQueue.
      - alert: KaonMemoryShort
        # Frozen containers may fill the budget, and give way as soon as there is need.
        expr: |
          kaon_memory_used_bytes / kaon_memory_budget_bytes > 0.9
            and kaon_frozen_containers == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Running functions take {{ $value | humanizePercentage }} of the memory budget.
          description: See `kaon top --sort memory`, or raise memoryBudget.

  - name: kaon-functions
    rules:
      - alert: KaonFunctionFailing
        expr: |
          sum by (job, namespace, function) (rate(kaon_calls_total{code=~"5.."}[5m]))
            / sum by (job, namespace, function) (rate(kaon_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.function }} fails {{ $value | humanizePercentage }} of its calls."
          description: See `kaon logs {{ $labels.function }} -n {{ $labels.namespace }}`.
      - alert: KaonFunctionOverloaded
        expr: |
          sum by (job, namespace, function) (rate(kaon_call_errors_total{error="queue-full"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.function }} turns calls away, since its queue is full."
          description: Raise its --max or --concurrency.
      - alert: KaonCallsWaiting
        expr: |
          sum by (job, namespace, function) (rate(kaon_call_wait_seconds_total[5m]))
            / sum by (job, namespace, function) (rate(kaon_calls_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls of {{ $labels.function }} wait {{ $value | humanizeDuration }} for an instance.
          description: "`kaon status {{ $labels.function }} -n {{ $labels.namespace }}` says what holds it back."
      - alert: KaonInstancesFailing
        expr: |
          sum by (job, namespace, function, reason) (increase(kaon_instance_failures_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Instances of {{ $labels.function }} keep ending: {{ $labels.reason }}."
          description: See `kaon status {{ $labels.function }} -n {{ $labels.namespace }}`.

  - name: kaon-events
    rules:
      - alert: KaonTriggerDisconnected
        expr: kaon_trigger_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The trigger {{ $labels.trigger }} cannot reach its broker.
          description: "`kaon status -n {{ $labels.namespace }}` says why."
      - alert: KaonLagGrowing
        expr: kaon_lag_events > 100 and deriv(kaon_lag_events[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} events wait for {{ $labels.function }}, and more keep coming."
          description: The trigger is paused, or the function fails or cannot keep up.
      - alert: KaonNewDeadLetters
        expr: |
          kaon_dead_letters > 0 unless kaon_dead_letters <= last_over_time(kaon_dead_letters[5m] offset 1h)
        labels: {severity: warning}
        annotations:
          summary: The namespace {{ $labels.namespace }} has more dead letters than an hour ago.
          description: See `kaon dead-letters list -n {{ $labels.namespace }}`.
