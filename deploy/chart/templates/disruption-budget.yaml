apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "ranvier.name" . | quote }}
  labels: {{- include "ranvier.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A replica that is not ready serves no one, and should not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "ranvier.selector" . | nindent 6 }}
