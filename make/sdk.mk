NODE_SDK := integration/testdata/node-sdk

.PHONY: sdk-clients
sdk-clients: $(NODE_SDK)/node_modules ## Install Agones' published Node.js SDK, which the tests drive a sidecar with

$(NODE_SDK)/node_modules: $(NODE_SDK)/package-lock.json
	npm ci --prefix $(NODE_SDK) --ignore-scripts --no-audit --no-fund
	@touch $@

.PHONY: bench-sidecar
bench-sidecar: ## Measure the private memory of an idle, connected sidecar
	go test ./services/sidecar -run '^$$' -bench IdleMemory -benchtime 5x
