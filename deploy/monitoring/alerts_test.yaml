# For `promtool test rules`. Each case has what must fire, beside something like it that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="kaon"}', values: 0x30}
      - {series: 'up{job="other"}', values: 0x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonUnreachable",job="kaon",severity="critical"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_up{process="executor"}', values: 0x30}
      - {series: 'kaon_up{process="builder"}', values: 1x28 0 0}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonProcessDown",process="executor",severity="critical"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_up{job="kaon",role="controller"}', values: 1x30}
      - {series: 'kaon_up{job="kaon",role="router"}', values: 1x30}
      - {series: 'kaon_up{job="kaon",role="builder"}', values: 1x30}
      - {series: 'kaon_up{job="whole",role="controller"}', values: 1x30}
      - {series: 'kaon_up{job="whole",role="router"}', values: 1x30}
      - {series: 'kaon_up{job="whole",role="executor"}', values: 1x30}
      - {series: 'kaon_up{job="whole",role="builder"}', values: 1x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonRoleMissing",job="kaon",severity="critical"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_process_start_time_seconds{process="router-0"}', values: 0+60x30}
      - {series: 'kaon_process_start_time_seconds{process="executor"}', values: 0x20 1200x9}
      - {series: 'kaon_process_start_time_seconds{process="trigger-queue"}', values: 0+60x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonProcessRestarting",process="router-0",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_process_open_fds{process="router-0"}', values: 900x30}
      - {series: 'kaon_process_max_fds{process="router-0"}', values: 1024x30}
      - {series: 'kaon_process_open_fds{process="executor"}', values: 100x30}
      - {series: 'kaon_process_max_fds{process="executor"}', values: 1024x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonDescriptorsLow",process="router-0",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_disk_free_bytes{job="small"}', values: 1e9x30}
      - {series: 'kaon_disk_size_bytes{job="small"}', values: 2e10x30}
      - {series: 'kaon_disk_free_bytes{job="large"}', values: 1e11x30}
      - {series: 'kaon_disk_size_bytes{job="large"}', values: 2e12x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonDiskLow",job="small",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_queue_used_bytes{job="full"}', values: 90x30}
      - {series: 'kaon_queue_limit_bytes{job="full"}', values: 100x30}
      - {series: 'kaon_queue_used_bytes{job="half"}', values: 50x30}
      - {series: 'kaon_queue_limit_bytes{job="half"}', values: 100x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonQueueFilling",job="full",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_memory_used_bytes{job="busy"}', values: 95x30}
      - {series: 'kaon_memory_budget_bytes{job="busy"}', values: 100x30}
      - {series: 'kaon_frozen_containers{job="busy"}', values: 0x30}
      - {series: 'kaon_memory_used_bytes{job="frozen"}', values: 95x30}
      - {series: 'kaon_memory_budget_bytes{job="frozen"}', values: 100x30}
      - {series: 'kaon_frozen_containers{job="frozen"}', values: 40x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonMemoryShort",job="busy",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_calls_total{function="bad",code="200"}', values: 0+80x30}
      - {series: 'kaon_calls_total{function="bad",code="502"}', values: 0+20x30}
      - {series: 'kaon_calls_total{function="good",code="404"}', values: 0+99x30}
      - {series: 'kaon_calls_total{function="good",code="500"}', values: 0+1x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonFunctionFailing",function="bad",severity="critical"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_call_errors_total{function="busy",error="queue-full"}', values: 0+5x30}
      - {series: 'kaon_call_errors_total{function="burst",error="queue-full"}', values: 0x26 50x3}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonFunctionOverloaded",function="busy",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_call_wait_seconds_total{function="slow"}', values: 0+30x30}
      - {series: 'kaon_calls_total{function="slow"}', values: 0+10x30}
      - {series: 'kaon_call_wait_seconds_total{function="quick"}', values: 0+1x30}
      - {series: 'kaon_calls_total{function="quick"}', values: 0+10x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonCallsWaiting",function="slow",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_instance_failures_total{function="bad",reason="crashed"}', values: 0+1x30}
      - {series: 'kaon_instance_failures_total{function="once",reason="crashed"}', values: 0x25 1x4}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonInstancesFailing",function="bad",reason="crashed",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_trigger_connected{trigger="lost"}', values: 0x30}
      - {series: 'kaon_trigger_connected{trigger="blip"}', values: 1x27 0x2}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonTriggerDisconnected",trigger="lost",severity="critical"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_lag_events{trigger="behind"}', values: 0+50x30}
      - {series: 'kaon_lag_events{trigger="draining"}', values: 9000-50x30}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KaonLagGrowing",trigger="behind",severity="warning"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'kaon_dead_letters{namespace="more"}', values: 2x60 3x29}
      - {series: 'kaon_dead_letters{namespace="first"}', values: _x80 1x10}
      - {series: 'kaon_dead_letters{namespace="old"}', values: 2x90}
      - {series: 'kaon_dead_letters{namespace="none"}', values: 0x90}
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="KaonNewDeadLetters",namespace="more",severity="warning"}', value: 1}
          - {labels: '{alertname="KaonNewDeadLetters",namespace="first",severity="warning"}', value: 1}
