.PHONY: run bench
run: build ## Run Stadion on this machine, with the example Fleet
	@exec bin/stadion-dev --apply deploy/examples/fleet.yaml $(RUN_FLAGS)

bin/bench: always
	$(GO_BUILD) ./integration/bench
bench: build bin/bench redis ## Measure allocation beside the API server's bare write; BENCH_FLAGS=--help lists more
	@exec bin/bench $(BENCH_FLAGS)
