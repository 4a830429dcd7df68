# The real Jaeger and Prometheus that traces, dashboards and alerts are tested against.

JAEGER_MODULE := integration/jaeger
.tools/jaeger: $(JAEGER_MODULE)/go.mod
	@echo "Building Jaeger from source. The first build takes some minutes."
	GOWORK=off go build -C $(JAEGER_MODULE) -ldflags '-s -w' -o $(CURDIR)/$@ github.com/jaegertracing/jaeger/cmd/jaeger
	@touch $@

CONDA_prometheus := prometheus=2.34.0

.PHONY: observers
test-needs: observers
observers: .tools/jaeger ## Install the Jaeger and the Prometheus that the tests use
	@command -v prometheus >/dev/null || \
		$(if $(CONDA),$(MAKE) -s .tools/prometheus/pins,$(SUDO) sh -c 'apt-get update && apt-get install -y --no-install-recommends prometheus')
