# What a value's default does not say about it, by its path. A key also matches any path that ends with ".<key>", and
# the longest key wins. A rule replaces the schema that would be inferred.
replicas: {type: integer, minimum: 0}
logLevel: {enum: [debug, info, warn, error]}
drainSeconds: {type: integer, minimum: 0, maximum: 600}
maxUnavailable: {type: [integer, string], minimum: 1, pattern: "^[1-9][0-9]*%$"}
pullPolicy: {enum: [Always, IfNotPresent, Never]}
digest: {type: string, pattern: "^(sha256:[0-9a-f]{64})?$"}
resources:
  type: object
  additionalProperties: false
  properties:
    requests: &quantities {type: object, additionalProperties: {type: [string, number]}}
    limits: *quantities
env: {type: array, items: {type: object, required: [name]}}
# No credentials: sidecars are not given an endpoint that has any, and would trace nothing.
tracing.endpoint: {type: string, pattern: "^(https?://[^/@ ]+(/[^ ]*)?)?$"}
tracing.protocol: {enum: [http/protobuf, grpc]}
tolerations: &objects {type: array, items: {type: object}}
topologySpreadConstraints: *objects
metricsFrom: *objects
podLabels: &strings {type: object, additionalProperties: {type: string}}
podAnnotations: *strings
nodeSelector: *strings
labels: *strings
annotations: *strings
interval: &duration {type: string, pattern: "^([0-9]+(ms|s|m|h))+$"}
timeout: *duration
totalTimeout: *duration
type: {enum: [LoadBalancer, NodePort, ClusterIP]}
port: &port {type: integer, minimum: 1, maximum: 65535}
nodePort: {type: integer, minimum: 0, maximum: 65535}
portRanges:
  type: object
  required: [default]
  propertyNames: {pattern: "^[^=, ]+$"}
  additionalProperties:
    type: object
    additionalProperties: false
    required: [min, max]
    properties: {min: *port, max: *port}
sessionAddresses: &addresses {type: array, items: {type: string, pattern: "^[^, ]+:[0-9]+$"}}
redis.addresses: *addresses
redis.mode: {enum: [single, sentinel, cluster]}
maxMemory: {type: string, pattern: "^[0-9]+(kb|mb|gb)$"}
tls.mode: {enum: [mutual, server, none]}
unallocatedStatusCode: {type: integer, minimum: 400, maximum: 599}
udpRateLimit: {type: integer, minimum: 0}
