package remote

import "stadion.dev/stadion/internal/egress"

// Reach is what users' addresses may lead to.
type Reach struct {
	egress.Guard
	// Confine keeps each autoscaler to the Services of its own namespace, whoever wrote it.
	Confine bool
}
