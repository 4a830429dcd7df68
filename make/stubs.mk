# Stubs in other languages than Go, their examples, and the dashboard's JavaScript.
# These targets need npm, a C++ compiler, and micromamba or conda; they install the rest into .tools/ and node_modules/.

TOOL_protoc-gen-openapiv2 := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-openapiv2@v2.34.0
# The generated files depend on these versions. Each generator comes with the runtime that its output needs.
CONDA_grpc := libgrpc=1.83.1 libprotobuf=7.35.1 grpcio=1.83.1 protobuf=7.35.1 python=3.11 mypy=2.3.0 types-protobuf=7.34
CONDA_dotnet := dotnet-sdk=10.0.401
CONDA ?= $(firstword $(foreach program,micromamba mamba conda,$(shell command -v $(program))))

# The stamp is rewritten only when the pins change, so that what was built from them is then built again.
.tools/grpc/pins .tools/dotnet/pins .tools/redis/pins .tools/prometheus/pins: .tools/%/pins: always
	@[ "$$(cat $@ 2>/dev/null)" = "$(CONDA_$*)" ] || { \
		[ -n "$(CONDA)" ] || { echo "Install micromamba or conda: $(CONDA_$*) come from conda-forge." >&2; exit 1; }; \
		echo "Installing $(CONDA_$*)"; \
		rm -rf $(@D) && $(CONDA) create -y -q -p $(CURDIR)/$(@D) --override-channels -c conda-forge $(CONDA_$*) && echo "$(CONDA_$*)" > $@; }

NODE_MODULES := node_modules/.package-lock.json
TSC := node_modules/.bin/tsc
$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts

.PHONY: gen-stubs examples check-web check-stubs
gen: gen-stubs
gen-stubs: .tools/buf .tools/protoc-gen-openapiv2 .tools/grpc/pins $(NODE_MODULES)
	rm -rf gen/typescript/src gen/python gen/csharp gen/cpp gen/openapi
	.tools/buf generate --template buf.gen.stubs.yaml
	.tools/buf generate --template buf.gen.openapi.yaml

examples: .tools/grpc/pins $(NODE_MODULES) ## Build the example games and matchmakers, which integration tests run
	go build -o bin/examples/ ./examples/go/...
	$(TSC) -p gen/typescript
	$(TSC) -p examples/typescript

check-web: $(NODE_MODULES) ## Check the types of the dashboard's JavaScript
	$(TSC) -p cmd/stadion/internal/dashboard

check-stubs: examples .tools/checked/cpp .tools/checked/csharp ## Compile the stubs and the examples of every language
	MYPYPATH=gen/python .tools/grpc/bin/mypy --config-file examples/python/mypy.ini --cache-dir .tools/mypy examples/python

# Generating again touches every file, so the checks go by content.
.tools/checked/cpp.sum .tools/checked/csharp.sum: .tools/checked/%.sum: always
	@mkdir -p $(@D) && find gen/$* -type f | sort | xargs cksum > $@.new && { cmp -s $@.new $@ || cp $@.new $@; }

.tools/checked/cpp: .tools/checked/cpp.sum .tools/grpc/pins
	find gen/cpp -name '*.cc' | xargs -P 2 -I {} $(CXX) -std=c++17 -c -o /dev/null -Igen/cpp -isystem .tools/grpc/include {}
	@touch $@

# CSHARP_RUNTIME lists Google.Protobuf.dll and Grpc.Core.Api.dll. Without them the check is partial: see the script.
.tools/checked/csharp: .tools/checked/csharp.sum .tools/dotnet/pins make/check-csharp.sh $(if $(CSHARP_RUNTIME),always)
	bash make/check-csharp.sh .tools/dotnet/lib/dotnet $(CSHARP_RUNTIME)
	@touch $@

.PHONY: chromium
chromium: ## Make sure of a Chromium for the dashboard's tests
	@command -v "$${CHROMIUM:-chromium}" >/dev/null || { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core; } || \
		{ echo "Install chromium, or set CHROMIUM to the path of a Chrome or Chromium." >&2; exit 1; }
