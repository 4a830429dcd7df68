# A Jaeger on loopback that keeps its traces in memory: .tools/jaeger --config integration/jaeger/config.yaml
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:JAEGER_OTLP_GRPC:-127.0.0.1:4317}"}
      http: {endpoint: "${env:JAEGER_OTLP_HTTP:-127.0.0.1:4318}"}
exporters:
  jaeger_storage_exporter: {trace_storage: memory}
extensions:
  jaeger_storage:
    backends:
      memory:
        memory: {max_traces: 100000}
  jaeger_query:
    storage: {traces: memory}
    grpc: {endpoint: "${env:JAEGER_QUERY_GRPC:-127.0.0.1:16685}"}
    http: {endpoint: "${env:JAEGER_QUERY_HTTP:-127.0.0.1:16686}"}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics: {level: none}
