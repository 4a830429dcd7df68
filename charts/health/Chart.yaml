apiVersion: v2
name: health
description: Stadion's health service, which owns each GameServer from birth to death.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global, workload, service]}
