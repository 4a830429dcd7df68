# Each key takes the values of the chart of that name: those in its values.yaml, and the shared ones in
# common/values.yaml, which also describes `global`.
global: {}

crds: {enabled: true}
sidecar: {enabled: true}
health: {enabled: true}
fleet: {enabled: true}
autoscaler: {enabled: true}
allocator: {enabled: true}
ping: {enabled: true}
