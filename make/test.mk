# Property tests are repeatable. Pass RAPID_SEED=0 for a random seed, and RAPID_CHECKS for more cases.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE := 1
TEST_FLAGS ?=
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: test test-unit test-integration test-long lint check-gen
test: test-unit test-integration ## Run the unit and integration tests, installing what they need

test-unit: chromium redis $(HELM_TOOL) ## Run the tests that need no cluster
	go test $(TEST_FLAGS) $$(go list $(PACKAGES) | grep -vE '/integration(/chaos)?$$')

# Redis comes from the PATH, conda-forge or the system's packages, whichever is there first.
CONDA_redis := redis-server
.PHONY: redis
redis:
	@command -v redis-server >/dev/null || $(if $(CONDA),$(MAKE) -s .tools/redis/pins,$(SUDO) sh -c 'apt-get update && apt-get install -y redis-server')

# What the integration tests need besides the programs. Other files add to it.
.PHONY: test-needs
test-needs: examples redis chromium sdk-clients

test-integration: build test-needs ## Run the tests against real etcd, kube-apiserver and Redis
	go test -count=1 -timeout=30m $(TEST_FLAGS) -p 1 ./integration ./integration/chaos

test-long: export STADION_LONG := 1
test-long: test-integration ## Run the integration tests with the slow ones, at full size

lint: .tools/golangci-lint .tools/buf check-web check-stubs check-protocols ## Check types, style and protocols
	go build $(PACKAGES)
	go vet -tags e2e,grpcnotrace $(PACKAGES)
	.tools/golangci-lint run $(PACKAGES)
	cd $(CONTROL_PLANE) && export GOWORK=off && go vet . && $(CURDIR)/.tools/golangci-lint run
	.tools/buf lint

# Sidecars, games and matchmakers outlive an upgrade, and services meet their last version during one. The baseline is a
# file, and not a commit, so that a shallow clone has it.
PROTO_BASELINE := proto/baseline.binpb
.PHONY: check-protocols proto-baseline
check-protocols: .tools/buf
	.tools/buf breaking --against $(PROTO_BASELINE)

proto-baseline: check-protocols ## Add what the protocols have gained to the baseline that `make lint` holds them to
	.tools/buf build --exclude-source-info --output $(PROTO_BASELINE)

# It compares with the state before, so that it also works with uncommitted changes.
TREE_STATE = { git diff HEAD -- ':!go.work.sum'; git ls-files --others --exclude-standard; } | cksum
check-gen: ## Fail if a generated file is out of date
	@before="$$($(TREE_STATE))"; $(MAKE) gen || exit; [ "$$before" = "$$($(TREE_STATE))" ] || { \
		git status --short; echo "Generated files were out of date. They have been written again; commit them." >&2; exit 1; }

FUZZ_TIME ?= 10s
.PHONY: fuzz
fuzz: ## Run each fuzz test for FUZZ_TIME; `make test` runs only their seeds
	@git grep -o '^func Fuzz[A-Za-z0-9]*' -- "*_test.go" | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) || exit; done

# A race in a service or a sidecar need not fail any test, so every process writes its reports to a file.
RACE := $(CURDIR)/bin/race
.PHONY: race-build test-race
race-build test-race: export CGO_ENABLED := 1
race-build: bin/stadion-control-plane
	rm -rf $(RACE) && mkdir -p $(RACE)/reports && ln -s $(CURDIR)/bin/stadion-control-plane $(RACE)
	go build -race -o $(RACE) ./services/... ./cmd/... ./deploy/dev
	cd $(RACE) && mv dev stadion-dev && for service in $(SERVICES); do mv $$service stadion-$$service; done

test-race: race-build test-needs ## Run the integration tests with every program under the race detector
	STADION_BIN=$(RACE) GORACE=log_path=$(RACE)/reports/race go test -race -count=1 -timeout=60m $(TEST_FLAGS) -p 1 ./integration ./integration/chaos; \
		status=$$?; ! grep -r '' $(RACE)/reports && exit $$status
