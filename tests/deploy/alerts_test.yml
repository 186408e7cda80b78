# For `promtool test rules`. Each case has a series that must fire and one that must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a server that is down
    interval: 1m
    input_series:
      - {series: 'up{job="ranvier", instance="a"}', values: 1 0x9}
      - {series: 'up{job="ranvier", instance="b"}', values: 1x4 0 1x4}
    alert_rule_test:
      - alertname: RanvierDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: ranvier, instance: a}
            exp_annotations: &down
              summary: A server does not answer, or refuses Prometheus's token.

  - name: no server at all
    interval: 1m
    alert_rule_test:
      - alertname: RanvierDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: ranvier}
            exp_annotations: *down

  - name: the server's failures and the callers' are told apart, over all replicas
    interval: 1m
    input_series:
      - {series: 'ranvier_calls_total{instance="a", model="full", code="OK"}', values: 0+40x30}
      - {series: 'ranvier_calls_total{instance="b", model="full", code="OK"}', values: 0+50x30}
      - {series: 'ranvier_calls_total{instance="a", model="full", code="UNAVAILABLE"}', values: 0+10x30}
      - {series: 'ranvier_calls_total{model="misused", code="OK"}', values: 0+50x30}
      - {series: 'ranvier_calls_total{model="misused", code="INVALID_ARGUMENT"}', values: 0+50x30}
      - {series: 'ranvier_calls_total{model="fine", code="OK"}', values: 0+1000x30}
      - {series: 'ranvier_calls_total{model="fine", code="INTERNAL"}', values: 0+1x30}
      - {series: 'ranvier_calls_total{model="idle", code="INTERNAL"}', values: 5x30}
    alert_rule_test:
      - alertname: RanvierErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, model: full}
            exp_annotations: {summary: 10% of calls to full fail.}
      - alertname: RanvierBadRequests
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: misused}
            exp_annotations: {summary: 50% of calls to misused are refused as bad input.}

  - name: a slow tail
    interval: 1m
    input_series:
      - {series: 'ranvier_call_seconds_bucket{model="slow", le="0.25"}', values: 0+95x20}
      - {series: 'ranvier_call_seconds_bucket{model="slow", le="0.5"}', values: 0+100x20}
      - {series: 'ranvier_call_seconds_bucket{model="slow", le="+Inf"}', values: 0+100x20}
      - {series: 'ranvier_call_seconds_bucket{model="quick", le="0.25"}', values: 0+999x20}
      - {series: 'ranvier_call_seconds_bucket{model="quick", le="0.5"}', values: 0+1000x20}
      - {series: 'ranvier_call_seconds_bucket{model="quick", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: RanvierSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, model: slow}
            exp_annotations: {summary: One call in 100 to slow takes over 250 ms.}

  - name: drift, once there are rows enough to tell
    interval: 1m
    input_series:
      - {series: 'ranvier_column_drift{model="m", version="1", column="moved"}', values: 0.4x40}
      - {series: 'ranvier_drift_sample_rows{model="m", version="1", column="moved"}', values: 2048x40}
      - {series: 'ranvier_column_drift{model="m", version="1", column="steady"}', values: 0.02x40}
      - {series: 'ranvier_drift_sample_rows{model="m", version="1", column="steady"}', values: 2048x40}
      - {series: 'ranvier_column_drift{model="m", version="2", column="moved"}', values: 0.4x40}
      - {series: 'ranvier_drift_sample_rows{model="m", version="2", column="moved"}', values: 120x40}
    alert_rule_test:
      - {alertname: RanvierDrift, eval_time: 20m, exp_alerts: []}
      - alertname: RanvierDrift
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, version: "1", column: moved}
            exp_annotations: {summary: Column moved of m has moved from its training table.}

  - name: a broken version, and a worker's death
    interval: 1m
    input_series:
      - {series: 'ranvier_model_problem{model="m", version="1"}', values: 0x30}
      - {series: 'ranvier_model_problem{model="m", version="2"}', values: 2x30}
      - {series: 'ranvier_worker_deaths_total{instance="a"}', values: 0x4 1x25}
    alert_rule_test:
      - alertname: RanvierModelProblem
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, version: "2"}
            exp_annotations: {summary: Version 2 of m is broken or held back; GET /v1/models says why.}
      - alertname: RanvierWorkerDied
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "A worker of a ended unasked, perhaps for lack of memory."}
      - {alertname: RanvierWorkerDied, eval_time: 25m, exp_alerts: []}
