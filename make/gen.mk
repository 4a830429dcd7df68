.PHONY: gen gen-go gen-api
gen: gen-go gen-api ## Write the generated files again

gen-go: .tools/buf .tools/protoc-gen-go .tools/protoc-gen-go-grpc .tools/protoc-gen-grpc-gateway
	.tools/buf generate

gen-api: .tools/controller-gen
	.tools/controller-gen object crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=charts/crds/templates
