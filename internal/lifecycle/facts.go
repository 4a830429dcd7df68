package lifecycle

import (
	"time"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Pod is what is true of a server's Pod now. It is a state, not an event, so a verdict does not depend on what was
// seen before, or in what order.
type Pod struct {
	// Gone says that the API server itself, not a cache, has no such Pod.
	Gone bool
	// Refused is why Kubernetes will not create the Pod.
	Refused string
	// Unschedulable is why the scheduler finds no node for it.
	Unschedulable string

	Terminating bool
	// Succeeded and Failed are the Pod's final phases.
	Succeeded, Failed bool
	// Disruption is who is evicting the Pod, and why. Kubernetes may announce one and then not carry it out.
	Disruption string
	// Reason is the Pod's own account of its failure.
	Reason string

	Node *Node
	IPs  []string
	// Ports are the ports that players connect to.
	Ports []*healthv1.Port
	Game  Container
	// FailingInit is the init container that keeps the game from starting, if one does.
	FailingInit *InitFailure
}

// InitFailure is an init container whose last run failed.
type InitFailure struct {
	Name     string
	Exits    int32
	LastCode int32
}

// Node is the node that a Pod is bound to.
type Node struct {
	Name string
	// Addresses is empty while nothing is known of the node but its name.
	Addresses []*healthv1.Address
	// AddressesSince is when the addresses were last seen to change.
	AddressesSince time.Time
}

// Container is the game's container. Kubernetes gives its times in whole seconds, by the node's clock.
type Container struct {
	Running   bool
	StartedAt time.Time
	// Exits counts the runs that have ended. LastExit describes the latest, if Kubernetes still knows it.
	Exits    int32
	LastExit *Exit
	// Finished says that it has exited and will not be started again.
	Finished bool
}

// Exit is the end of one run of a container.
type Exit struct {
	Code      int32
	OOMKilled bool
	// Detail is what else the runtime said, such as why the program could not start.
	Detail string
	At     time.Time
}
