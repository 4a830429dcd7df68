# common/values.yaml holds the values that the charts share, such as replicas, image and placement.

replicas: 3

resources:
  requests: {cpu: 100m, memory: 128Mi}

# What matchmakers call, over gRPC or REST.
service:
  name: agones-allocator
  type: LoadBalancer
  port: 443
  # 0 lets Kubernetes choose.
  nodePort: 0
  appProtocol: ""
  annotations: {}
  # Further fields of the Service's spec, such as loadBalancerSourceRanges or externalTrafficPolicy.
  spec: {}

# The HTTP status of a request that finds no server.
unallocatedStatusCode: 429

tls:
  # mutual, server or none.
  mode: mutual
  # Further DNS names and IP addresses for the certificate in the Secret allocator-tls.
  hosts: []
  # A cert-manager issuer for that certificate. Empty means that the allocator issues one, unless the Secret exists.
  issuerRef: {}

# Existing namespaces that get a client identity, in the Secret allocator-client.default.
clientNamespaces: [default]

apiService:
  # Serves GameServerAllocation through the Kubernetes API. While no allocator is up, an APIService holds up the
  # deletion of every namespace.
  enabled: true

multiCluster:
  # For allocation policies, the allocator may read any Secret in these existing namespaces ("*" means all), and
  # Secrets with these names in every namespace.
  secretNamespaces: [default]
  secretNames: [allocator-client.default]
  # How long one call to another cluster may take, and all calls to that cluster together.
  timeout: 10s
  totalTimeout: 30s

redis:
  # Runs a Redis beside the allocator. It is left out when addresses are given.
  bundled: true
  # An outside Redis, as host:port.
  addresses: []
  # The Secret whose key "password" opens Redis. The allocator makes it if it is missing. Empty means no password.
  passwordSecret: stadion-redis
  username: ""
  # single, sentinel or cluster. With sentinel, the addresses are the sentinels'.
  mode: single
  sentinelMaster: ""
  tls: false
  # The Secret whose key "ca.crt" verifies Redis. Empty means the public roots.
  caSecret: ""
  # The bundled Redis.
  image: docker.io/library/redis:8.2-alpine
  maxMemory: 96mb
  resources:
    requests: {cpu: 50m, memory: 128Mi}
