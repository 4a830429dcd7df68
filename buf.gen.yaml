version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: stadion.dev/stadion/gen/go
plugins:
  - local: .tools/protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: .tools/protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
