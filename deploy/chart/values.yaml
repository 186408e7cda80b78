image:
  # Required: where you pushed the image, such as registry.example.com/ranvier.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

models:
  # Required: any volume source that every replica can read, such as
  # {persistentVolumeClaim: {claimName: models}} or {configMap: {name: models}}.
  volume: {}
  # The folder of models within it.
  folder: ""

token:
  # A secret whose key `token` holds bearer tokens, one a line.
  secret: ""
  # Without a token or tls.clientCaSecret, any pod could call the models; the chart refuses that
  # unless this is true.
  allowAnyone: false

tls:
  # A kubernetes.io/tls secret, which puts both ports on TLS.
  secret: ""
  # A secret whose key `ca.crt` is the authority that must have signed clients' certificates.
  clientCaSecret: ""

# The server starts a worker for each core of the CPU limit, each with a copy of every model.
resources:
  requests: {cpu: 1, memory: 512Mi}
  limits: {cpu: 1, memory: 2Gi}

# The number of replicas; with autoscaling, the fewest.
replicas: 2
autoscaling:
  enabled: true
  maxReplicas: 10
  cpuPercent: 70
# Replicas that may be evicted at a time, as a number or a percentage.
maxUnavailable: 1

# Clients reconnect at this age, and so find new replicas.
maxConnectionSeconds: 15
# How long a stopping replica goes on answering. Above that age, its clients have all left by then.
drainSeconds: 25
# Then, the time left to running calls.
graceSeconds: 20
# How long loading the models may take.
startupSeconds: 300

# More options of `ranvier serve`, such as {max-queue-rows: 20000, only: [penguins]}.
options: {}
# More environment variables, in a container's form, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
