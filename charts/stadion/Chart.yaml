apiVersion: v2
name: stadion
description: Dedicated game servers on Kubernetes, with Agones' interfaces.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
dependencies:
  - {name: crds, version: "*", condition: crds.enabled}
  - {name: sidecar, version: "*", condition: sidecar.enabled}
  - {name: health, version: "*", condition: health.enabled}
  - {name: fleet, version: "*", condition: fleet.enabled}
  - {name: autoscaler, version: "*", condition: autoscaler.enabled}
  - {name: allocator, version: "*", condition: allocator.enabled}
  - {name: ping, version: "*", condition: ping.enabled}
