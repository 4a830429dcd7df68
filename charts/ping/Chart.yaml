apiVersion: v2
name: ping
description: HTTP and UDP echo for players' latency probes.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global, workload]}
