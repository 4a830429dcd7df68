# `make help` lists the targets.

# One set of flags for every build and test, so that they share Go's build cache. gRPC's own trace page needs
# text/template, which stops the linker from dropping unused methods: without it, programs are a quarter smaller.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath -tags=grpcnotrace

SERVICES := $(notdir $(wildcard services/*))
PACKAGES := ./... ./gen/go/... ./deploy/dev/...
VERSION ?= 0.1.0
LDFLAGS := -s -w -X stadion.dev/stadion/internal/version.Version=$(VERSION)

.DEFAULT_GOAL := build
include $(wildcard make/*.mk)

.PHONY: help
help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 16

.PHONY: build
build: bin/stadion-control-plane $(SERVICES:%=bin/stadion-%) bin/stadion bin/example-game bin/stadion-dev ## Build every program into bin/

# Go knows best what is out of date, so it is always asked.
GO_BUILD = go build -ldflags '$(LDFLAGS)' -o $@
.PHONY: always
bin/stadion-%: always
	$(GO_BUILD) ./services/$*
bin/stadion bin/example-game: always
	$(GO_BUILD) ./cmd/$(@F)
bin/stadion-dev: always
	$(GO_BUILD) ./deploy/dev

CONTROL_PLANE := deploy/dev/controlplane
KUBE_VERSION := $(shell sed -n 's|^\tk8s.io/kubernetes ||p' $(CONTROL_PLANE)/go.mod)
KUBE_LDFLAGS := $(addprefix -X k8s.io/component-base/version.,gitVersion=$(KUBE_VERSION) gitMajor=1 gitMinor=$(word 2,$(subst ., ,$(KUBE_VERSION))))
bin/stadion-control-plane: $(wildcard $(CONTROL_PLANE)/*)
	@echo "Building etcd and Kubernetes $(KUBE_VERSION) from source. The first build takes some minutes; later ones are cached."
	GOWORK=off go build -C $(CONTROL_PLANE) -ldflags '-s -w $(KUBE_LDFLAGS)' -o $(CURDIR)/$@ .
