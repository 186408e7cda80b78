{{/* Short enough for "-headless" to follow within a name's 63 characters. */}}
{{- define "ranvier.name" -}}
{{ .Release.Name | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "ranvier.selector" -}}
app.kubernetes.io/name: ranvier
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ranvier.labels" -}}
{{ include "ranvier.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The kubelet has no client certificate, and its gRPC probe has no TLS. */}}
{{- define "ranvier.probe" -}}
{{- if .tls.clientCaSecret -}}
tcpSocket: {port: http}
{{- else if .tls.secret -}}
httpGet: {path: /v2/health/{{ .asks }}, port: http, scheme: HTTPS}
{{- else if eq .asks "ready" -}}
grpc: {port: 8001}
{{- else -}}
httpGet: {path: /v2/health/{{ .asks }}, port: http}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "ranvier.options" -}}
{{- range $name, $given := .Values.options }}
  {{- if regexMatch "^(port|http-port|token-file|tls-.*|(drain|grace|max-connection)-seconds)$" $name }}
    {{- fail (printf "the chart sets --%s itself; see its values.yaml" $name) }}
  {{- end }}
  {{- range $value := ternary $given (list $given) (kindIs "slice" $given) }}
    {{- if kindIs "string" $value }}
- {{ printf "--%s=%s" $name $value | quote }}
    {{- else if not (kindIs "bool" $value) }}
      {{- /* As JSON, or a million would be written 1e+06. */}}
- {{ printf "--%s=%s" $name (toJson $value) | quote }}
    {{- else if $value }}
- {{ printf "--%s" $name | quote }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "ranvier.check" -}}
{{- with .Values }}
  {{- if not .image.repository }}
    {{- fail "set image.repository to where you pushed the image" }}
  {{- else if not .models.volume }}
    {{- fail "set models.volume, such as models.volume.persistentVolumeClaim.claimName=models" }}
  {{- else if not (or .token.secret .tls.clientCaSecret .token.allowAnyone) }}
    {{- fail "any pod could call the models: set token.secret, or else token.allowAnyone=true" }}
  {{- else if and .tls.clientCaSecret (not .tls.secret) }}
    {{- fail "tls.clientCaSecret needs tls.secret too" }}
  {{- else if and .autoscaling.enabled (gt (int .replicas) (int .autoscaling.maxReplicas)) }}
    {{- fail "replicas is above autoscaling.maxReplicas" }}
  {{- end }}
{{- end }}
{{- end }}
