# Pinned tools, built on first use into .tools/. A stamp per version rebuilds a tool when its pin changes.

TOOL_buf := github.com/bufbuild/buf/cmd/buf@v1.75.0
TOOL_controller-gen := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
TOOL_golangci-lint := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
TOOL_protoc-gen-go := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
TOOL_protoc-gen-go-grpc := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
TOOL_protoc-gen-grpc-gateway := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-grpc-gateway@v2.34.0

.tools/%: always
	@[ -x $@ ] && [ "$$(cat $@.version 2>/dev/null)" = "$(TOOL_$*)" ] || { \
		echo "Building $(TOOL_$*)"; \
		GOBIN=$(CURDIR)/.tools go install $(TOOL_$*) && echo "$(TOOL_$*)" > $@.version; }
