# A test runs the examples of docs/allocation.md.
TOOL_grpcurl := github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.4
test-needs: .tools/grpcurl

.PHONY: bench-choose
bench-choose: ## Measure choosing a server among 1,000 and among 100,000
	go test ./services/allocator/internal/pool -run '^$$' -bench Choose
