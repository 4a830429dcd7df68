# The charts that depend on this one import these defaults, so each is set on them: health.replicas, global.image.tag.
exports:
  global:
    global:
      image:
        # Where `make push` put the images. The default names those that `make images` writes for loading by hand.
        registry: localhost/stadion
        # Empty means the chart's appVersion.
        tag: ""
        pullPolicy: IfNotPresent
        # Names of Secrets. The sidecar's must exist in each game namespace.
        pullSecrets: []
      tracing:
        # The URL of an OTLP collector, such as http://collector.observability:4318. Empty means no traces.
        endpoint: ""
        # http/protobuf, or grpc, which is usually on port 4317.
        protocol: http/protobuf
      # Variables for every Deployment of Stadion's programs, such as OTEL_TRACES_SAMPLER. They outrank `tracing`.
      env: []
      networkPolicy:
        enabled: true
        # NetworkPolicy peers that may read metrics. Empty means anyone in the cluster.
        metricsFrom: []
      serviceMonitor:
        enabled: false
        interval: 30s
        labels: {}
      certManager:
        # An issuer, such as {kind: ClusterIssuer, name: internal}, for the services' own certificates. It must put
        # ca.crt in its Secrets. Empty means that the services issue their own.
        issuerRef: {}
    image:
      # These outrank global.image. A digest outranks the tag.
      repository: ""
      tag: ""
      digest: ""
  workload:
    replicas: 2
    # Passed to the program after the chart's own flags.
    extraArgs: []
    env: []
    resources:
      requests: {cpu: 50m, memory: 64Mi}
    podLabels: {}
    podAnnotations: {}
    nodeSelector: {}
    # Empty means a preference for nodes labelled agones.dev/agones-system=true.
    affinity: {}
    tolerations:
      - {key: agones.dev/agones-system, operator: Equal, value: "true", effect: NoExecute}
    # Empty means a soft spread over zones and nodes.
    topologySpreadConstraints: []
    # Empty means a class of the chart's own, above the games'.
    priorityClassName: ""
    disruptionBudget:
      enabled: true
      maxUnavailable: 1
  service:
    logLevel: info
    # How long a replica that is stopping goes on serving, while its callers learn that it is leaving.
    drainSeconds: 10
