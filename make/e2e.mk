# The end-to-end test, on the cluster that KUBECONFIG names. See docs/install.md.

# The command that loads an image archive into the cluster's nodes, such as `kind load image-archive`.
LOAD ?=
# A prefix for the test's command, where the cluster is reached only from somewhere else.
ENTER ?=
NODE_ARCH ?= $(shell go env GOHOSTARCH)
# The commit to upgrade from.
PREVIOUS ?= HEAD~1
# SHORT=1 leaves out the slow stages and the earlier commit. LOCAL_REDIS=1 is for a cluster that can pull no image.
SHORT ?=
LOCAL_REDIS ?=
E2E_FLAGS ?=

E2E := $(CURDIR)/dist/e2e
E2E_IMAGES = images ARCHES=$(NODE_ARCH) REGISTRY=$(REGISTRY)

.PHONY: e2e e2e-build
e2e-build: bin/stadion
	$(MAKE) $(HELM_TOOL) $(E2E_IMAGES) VERSION=e2e DIST=$(E2E)/current
	go test -c -tags e2e,grpcnotrace -o $(E2E)/e2e.test ./e2e
ifndef SHORT
	rm -rf $(E2E)/previous && mkdir -p $(E2E)/previous
	git archive $(PREVIOUS) | tar -x -C $(E2E)/previous
	$(MAKE) -C $(E2E)/previous $(E2E_IMAGES) VERSION=e2e-previous DIST=dist
endif
ifdef LOCAL_REDIS
	$(MAKE) redis
	PATH="$$PATH:$(CURDIR)/.tools/redis/bin" e2e/redis-image.sh $(REGISTRY)/redis:e2e $(E2E)/redis.tar
endif

e2e: ## Install on the cluster of KUBECONFIG, play matches, upgrade and purge; needs LOAD
	@[ -n "$(LOAD)" ] || { echo "Set LOAD to a command that loads an image archive, such as LOAD='kind load image-archive'."; exit 2; }
	$(MAKE) e2e-build
	$(LOAD) $(E2E)/current/images/stadion-$(NODE_ARCH).tar
	$(if $(SHORT),,$(LOAD) $(E2E)/previous/dist/images/stadion-$(NODE_ARCH).tar)
	$(if $(LOCAL_REDIS),$(LOAD) $(E2E)/redis.tar)
	cd e2e && $(ENTER) $(E2E)/e2e.test -test.v -test.failfast -test.timeout=60m -test.parallel=16 -registry=$(REGISTRY) \
		-helm=$(if $(findstring /,$(HELM)),$(abspath $(HELM)),$(HELM)) -stadion=$(CURDIR)/bin/stadion \
		$(if $(SHORT),-test.short,-previous-tree=$(E2E)/previous -previous-tag=e2e-previous) \
		$(if $(LOCAL_REDIS),-redis-image=$(REGISTRY)/redis:e2e) $(E2E_FLAGS)
