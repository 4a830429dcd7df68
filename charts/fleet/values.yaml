# common/values.yaml holds the values that the charts share, such as replicas, image and placement.

resources:
  requests: {cpu: 100m, memory: 128Mi}
