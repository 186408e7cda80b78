{{- /* The first balances connections; the second's name lists the replicas, for clients that balance calls. */}}
{{- range $suffix := list "" "-headless" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ print (include "ranvier.name" $) $suffix | quote }}
  labels: {{- include "ranvier.labels" $ | nindent 4 }}
spec:
  {{- if $suffix }}
  clusterIP: None
  {{- end }}
  selector: {{- include "ranvier.selector" $ | nindent 4 }}
  ports:
    - name: grpc
      port: 8001
      targetPort: grpc
      appProtocol: {{ if $.Values.tls.secret }}https{{ else }}kubernetes.io/h2c{{ end }}
    - name: http
      port: 8000
      targetPort: http
      appProtocol: {{ if $.Values.tls.secret }}https{{ else }}http{{ end }}
{{- end }}
