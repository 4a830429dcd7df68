# common/values.yaml holds the values that the charts share, such as replicas, image and placement.

# Host ports for game servers, by the name that a port's `range` gives.
portRanges:
  default: {min: 7000, max: 8000}

# What sidecars dial, as host:port. Empty means the Service's DNS name and its cluster IP.
sessionAddresses: []

resources:
  requests: {cpu: 200m, memory: 256Mi}
