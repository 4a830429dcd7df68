# OpenAPI for the REST doors. The protos carry no HTTP options, so that their stubs need no googleapis.
version: v2
managed:
  # The plugin insists on a Go package, though it writes no Go.
  enabled: true
  override:
    - file_option: go_package_prefix
      value: stadion.dev/stadion/gen/go
inputs:
  - directory: proto
    paths: [proto/agones, proto/allocation]
plugins:
  - local: .tools/protoc-gen-openapiv2
    out: gen/openapi
    strategy: all
    opt:
      - grpc_api_configuration=proto/rest.yaml
      - openapi_configuration=proto/openapi.yaml
      - json_names_for_fields=false
