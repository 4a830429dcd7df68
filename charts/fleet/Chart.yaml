apiVersion: v2
name: fleet
description: Stadion's fleet service, which sizes and rolls out Fleets.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global, workload, service]}
