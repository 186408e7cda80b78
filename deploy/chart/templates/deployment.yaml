{{- include "ranvier.check" . -}}
{{- $tls := .Values.tls -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ranvier.name" . | quote }}
  labels: {{- include "ranvier.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "ranvier.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {{- include "ranvier.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds .Values.graceSeconds 5 }}
      automountServiceAccountToken: false
      # A service named ranvier-serve would otherwise set RANVIER_SERVE_PORT.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "ranvier.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ranvier
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            # Not a subPath mount, which would hide later changes to a ConfigMap.
            - {{ printf "/models/%s" .Values.models.folder | clean | quote }}
            - --max-connection-seconds={{ int .Values.maxConnectionSeconds }}
            - --drain-seconds={{ int .Values.drainSeconds }}
            - --grace-seconds={{ int .Values.graceSeconds }}
            {{- if .Values.token.secret }}
            - --token-file=/secrets/token/token
            {{- end }}
            {{- if $tls.secret }}
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            {{- end }}
            {{- if $tls.clientCaSecret }}
            - --tls-client-ca=/secrets/client-ca/ca.crt
            {{- end }}
            {{- include "ranvier.options" . | trim | nindent 12 }}
          env: {{ toJson .Values.env }}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: http, containerPort: 8000}
          # Liveness is asked over HTTP, which does not wait behind a flood of gRPC calls.
          startupProbe:
            {{- include "ranvier.probe" (dict "tls" $tls "asks" "live") | nindent 12 }}
            periodSeconds: 1
            failureThreshold: {{ int .Values.startupSeconds }}
          livenessProbe:
            {{- include "ranvier.probe" (dict "tls" $tls "asks" "live") | nindent 12 }}
            periodSeconds: 10
            failureThreshold: 6
          readinessProbe:
            {{- include "ranvier.probe" (dict "tls" $tls "asks" "ready") | nindent 12 }}
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          {{- $secrets := dict "token" .Values.token.secret "tls" $tls.secret "client-ca" $tls.clientCaSecret }}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {{ merge (dict "name" "models") .Values.models.volume | toJson }}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
            {{- if eq $name "client-ca" }}
            # The secret of an authority may hold its key too.
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- end }}
        {{- end }}
