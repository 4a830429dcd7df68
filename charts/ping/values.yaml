# common/values.yaml holds the values that the charts share, such as replicas, image and placement.

# The body of every HTTP reply.
httpResponse: ok
# Datagrams a second that each replica echoes to one sender.
udpRateLimit: 20

resources:
  requests: {cpu: 10m, memory: 16Mi}

http:
  enabled: true
  type: LoadBalancer
  port: 80
  # 0 lets Kubernetes choose.
  nodePort: 0
  appProtocol: ""
  annotations: {}
  # Further fields of the Service's spec, such as loadBalancerSourceRanges or externalTrafficPolicy.
  spec: {}

udp:
  enabled: true
  type: LoadBalancer
  port: 50000
  # 0 lets Kubernetes choose.
  nodePort: 0
  appProtocol: ""
  annotations: {}
  # Further fields of the Service's spec, such as loadBalancerSourceRanges or externalTrafficPolicy.
  spec: {}
