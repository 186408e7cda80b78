apiVersion: v2
name: ranvier
description: Replicas of Ranvier's prediction server over one folder of models
version: 0.1.0
appVersion: 0.1.0
# gRPC probes are stable from here on.
kubeVersion: ">=1.27.0-0"
