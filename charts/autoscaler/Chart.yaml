apiVersion: v2
name: autoscaler
description: Stadion's autoscaler, which decides each Fleet's size.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global, workload, service]}
