# The public APIs, for the languages other than Go. make/stubs.mk installs the plugins.
version: v2
inputs:
  - directory: proto
    paths: [proto/agones, proto/allocation]
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: gen/typescript/src
    opt: [target=ts, import_extension=js]

  - protoc_builtin: python
    protoc_path: .tools/grpc/bin/protoc
    out: gen/python
  - protoc_builtin: pyi
    protoc_path: .tools/grpc/bin/protoc
    out: gen/python
  - local: .tools/grpc/bin/grpc_python_plugin
    out: gen/python

  - protoc_builtin: csharp
    protoc_path: .tools/grpc/bin/protoc
    out: gen/csharp
  - local: .tools/grpc/bin/grpc_csharp_plugin
    out: gen/csharp
    opt: no_server

  - protoc_builtin: cpp
    protoc_path: .tools/grpc/bin/protoc
    out: gen/cpp
  - local: .tools/grpc/bin/grpc_cpp_plugin
    out: gen/cpp
