# Lets an InferenceService with `runtime: ranvier` serve a folder of models. Put in your own image,
# and make the secret first: docs/deployment.md has the steps.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: ranvier
spec:
  # Not selected automatically, so it takes over no other ONNX model of the namespace.
  supportedModelFormats:
    - {name: onnx, version: "1", autoSelect: false}
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: registry.example.com/ranvier:0.1.0
      args: [/mnt/models, --http-port=8080, --port=9000]
      env:
        - name: RANVIER_SERVE_TOKEN
          valueFrom:
            secretKeyRef: {name: ranvier-token, key: token}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        timeoutSeconds: 5
      resources:
        requests: {cpu: "1", memory: 512Mi}
        limits: {cpu: "1", memory: 2Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
