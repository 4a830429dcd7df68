# Each key below takes the values of the chart of that name: see its values.yaml.
crds: {enabled: true}
sidecar: {enabled: true}
health: {enabled: true}
fleet: {enabled: true}
autoscaler: {enabled: true}
allocator: {enabled: true}
ping: {enabled: true}
