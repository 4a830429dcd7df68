.PHONY: run bench
run: build ## Run Stadion on this machine, with the example Fleet
	@exec bin/stadion-dev --apply deploy/examples/fleet.yaml $(RUN_FLAGS)
