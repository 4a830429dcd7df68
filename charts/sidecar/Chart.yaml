apiVersion: v2
name: sidecar
description: The image and settings of the SDK sidecar in each game Pod.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global]}
