apiVersion: v2
name: allocator
description: Stadion's allocator, which hands servers to matchmakers, and its Redis.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: common, version: "*", import-values: [global, workload, service]}
