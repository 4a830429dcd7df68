module stadion.dev/stadion/deploy/dev

go 1.26.0

require (
	stadion.dev/stadion v0.0.0
	stadion.dev/stadion/gen/go v0.0.0
)

require (
	helm.sh/helm/v4 v4.3.2 // indirect
	k8s.io/component-helpers v0.37.2
)

replace (
	stadion.dev/stadion => ../..
	stadion.dev/stadion/gen/go => ../../gen/go
)
