# For a scrape job named "ranvier", with any number of replicas.
groups:
  - name: ranvier
    rules:
      - alert: RanvierDown
        expr: up{job="ranvier"} == 0 or absent(up{job="ranvier"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server does not answer, or refuses Prometheus's token.

      - alert: RanvierErrors
        expr: |
          sum by (model) (
            rate(ranvier_calls_total{code=~"INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m])
          ) / sum by (model) (rate(ranvier_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.model }} fail."

      - alert: RanvierBadRequests
        expr: |
          sum by (model) (rate(ranvier_calls_total{code="INVALID_ARGUMENT"}[5m]))
          / sum by (model) (rate(ranvier_calls_total[5m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.model }} are refused as bad input."

      - alert: RanvierSlow
        expr: |
          histogram_quantile(0.99, sum by (model, le) (rate(ranvier_call_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in 100 to {{ $labels.model }} takes over 250 ms."

      - alert: RanvierDrift
        # A small sample reads high by chance.
        expr: |
          avg by (model, version, column) (
            ranvier_column_drift and ranvier_drift_sample_rows > 1000
          ) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Column {{ $labels.column }} of {{ $labels.model }} has moved from its training table."

      - alert: RanvierModelProblem
        expr: max by (model, version) (ranvier_model_problem) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Version {{ $labels.version }} of {{ $labels.model }} is broken or held back; GET /v1/models says why."

      - alert: RanvierWorkerDied
        expr: increase(ranvier_worker_deaths_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.instance }} ended unasked, perhaps for lack of memory."
