# common/values.yaml holds image and global.image. A change here reaches new servers, and idle ones gradually.

resources:
  requests: {cpu: 30m}

egress:
  # Game namespaces that deny egress by default. Each gets a NetworkPolicy that lets game Pods reach health and DNS.
  # List no other namespace: there the policy would cut the games off from everything else.
  namespaces: []
