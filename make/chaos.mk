# Faults under load. See docs/reliability.md.

SEED ?= 1
RUNS ?= 200
RIGS ?= 2
SOAK ?= 30m
CHAOS := go test -count=1 -v -timeout=0 ./integration/chaos

.PHONY: chaos chaos-mutant soak
chaos: build redis ## Make RUNS runs of games under faults, from SEED
	$(CHAOS) -run PromisesHold -seed=$(SEED) -runs=$(RUNS) -rigs=$(RIGS)

soak: build redis ## Churn Fleets and matches for SOAK, and look for leaks
	$(CHAOS) -run NothingGrows -soak=$(SOAK)

# The mutant is a health service that does not check an allocation's selectors or its room, and forgets its ids.
MUTANT := $(CURDIR)/bin/mutant
chaos-mutant: build redis ## Show that the checker can fail, by removing the guards of an allocation
	rm -rf $(MUTANT) && mkdir -p $(MUTANT) && cp -L bin/stadion* bin/example-game $(MUTANT)
	sed 's/if receipt.Id != a.Id ||/if true ||/; s/if !Fits(a, s) {/if false {/; s/return Matches(selector, s)/return true/' \
		internal/lifecycle/allocate.go > $(MUTANT)/allocate.go.txt
	echo '{"Replace":{"internal/lifecycle/allocate.go":"$(MUTANT)/allocate.go.txt"}}' > $(MUTANT)/overlay.json
	go build -overlay $(MUTANT)/overlay.json -o $(MUTANT)/stadion-health ./services/health
	STADION_BIN=$(MUTANT) $(CHAOS) -run PromisesHold -seed=$(SEED) -runs=30 | tee $(MUTANT)/log
	@grep -qE 'given twice|allocations applied to|nobody plays|who is not there' $(MUTANT)/log && echo "The checker caught the mutant."
