package telemetry

import "go.opentelemetry.io/otel/attribute"

// Span attributes. Dashboards and people search by them, so they are part of the interface.
const (
	Namespace  = attribute.Key("k8s.namespace.name")
	Node       = attribute.Key("k8s.node.name")
	Server     = attribute.Key("stadion.gameserver.name")
	ServerUID  = attribute.Key("stadion.gameserver.uid")
	Fleet      = attribute.Key("stadion.fleet.name")
	Set        = attribute.Key("stadion.gameserverset.name")
	Autoscaler = attribute.Key("stadion.autoscaler.name")
	State      = attribute.Key("stadion.state")
	Cause      = attribute.Key("stadion.cause")
	Message    = attribute.Key("stadion.message")
	// Outcome is how a request or a decision ended, such as Allocated.
	Outcome  = attribute.Key("stadion.outcome")
	Replicas = attribute.Key("stadion.replicas")
	// BatchSize is the number of changes that shared one write.
	BatchSize = attribute.Key("stadion.batch.size")
)

// Span names. A state's span is named after the state, and a gRPC call's after its method.
const (
	// SpanLife is the root of a server's trace.
	SpanLife = "GameServer"
	// SpanCreate is fleet's creation of a server.
	SpanCreate = "create GameServer"
	// SpanRetire is fleet's request that a server be removed.
	SpanRetire = "retire GameServer"
	// SpanCreatePod is health's creation of a server's Pod.
	SpanCreatePod = "create Pod"
	// SpanWrite is health's write of a server.
	SpanWrite = "write GameServer"
	// SpanAllocate is one allocation request, through whichever door it came.
	SpanAllocate = "allocate"
	// SpanClaim is a round trip to Redis.
	SpanClaim = "claim in Redis"
	// SpanScale is a change of a GameServerSet's size, by scaling or by a rollout.
	SpanScale = "scale GameServerSet"
	// SpanAutoscale is an autoscaler's decision to change a Fleet's size.
	SpanAutoscale = "autoscale Fleet"
)

// NoFleet is the value of a metric's fleet label for a server outside any Fleet.
const NoFleet = "none"

// LatencyBuckets returns the bounds, in seconds, of the latency histograms that have Agones' names.
func LatencyBuckets() []float64 {
	return []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2, 3}
}
