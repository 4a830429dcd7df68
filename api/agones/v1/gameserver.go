package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/internal/lenient"
)

// Port policies.
const (
	Dynamic     = "Dynamic"
	Static      = "Static"
	Passthrough = "Passthrough"
	None        = "None"
)

// Scheduling strategies.
const (
	Packed      = "Packed"
	Distributed = "Distributed"
)

// Values of Eviction.Safe.
const (
	EvictionSafeAlways    = "Always"
	EvictionSafeOnUpgrade = "OnUpgrade"
	EvictionSafeNever     = "Never"
)

const (
	// ProtocolTCPUDP asks for one port number that carries both protocols.
	ProtocolTCPUDP corev1.Protocol = "TCPUDP"
	// DefaultPortRange names the range of ports that name none.
	DefaultPortRange = "default"
)

// GameServer is one game server process, with its Pod, its ports and its state.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=gs
// +kubebuilder:subresource:scale:specpath=.spec.immutableReplicas,statuspath=.status.immutableReplicas
// +kubebuilder:selectablefield:JSONPath=.status.state
// +kubebuilder:selectablefield:JSONPath=.status.nodeName
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=.status.state
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=.status.address
// +kubebuilder:printcolumn:name=Port,type=string,JSONPath=`.status.ports[0].port`
// +kubebuilder:printcolumn:name=Node,type=string,JSONPath=.status.nodeName
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type GameServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   GameServerSpec   `json:"spec"`
	Status GameServerStatus `json:"status"`

	// DecodeError is set if the stored object could be read only in part. Never write its spec back.
	DecodeError string `json:"-"`
}

// GameServerSpec describes a server to run.
type GameServerSpec struct {
	// Container names the container that runs the game. It is needed only if there are several.
	// +kubebuilder:validation:MaxLength=63
	Container string `json:"container,omitempty"`
	// Ports are the ports that players connect to.
	// +nullable
	Ports  []GameServerPort `json:"ports,omitempty"`
	Health Health           `json:"health"`
	// Scheduling is Packed (the default), to fill few nodes, or Distributed, to spread over many.
	// +kubebuilder:validation:Enum=Packed;Distributed
	Scheduling string    `json:"scheduling,omitempty"`
	SDKServer  SDKServer `json:"sdkServer"`
	// Template describes the server's Pod.
	// +required
	Template PodTemplate `json:"template"`
	// +nullable
	Players *PlayersSpec `json:"players,omitempty"`
	// Counters declares the server's counters and their first values. The live values are in the status.
	// +nullable
	// +kubebuilder:validation:MaxProperties=1000
	Counters map[string]CounterStatus `json:"counters,omitempty"`
	// Lists declares the server's lists and their first values. The live values are in the status.
	// +nullable
	// +kubebuilder:validation:MaxProperties=1000
	Lists    map[string]ListStatus `json:"lists,omitempty"`
	Eviction *Eviction             `json:"eviction,omitempty"`
	// ImmutableReplicas is always 1. It lets a disruption budget cover the server's Pod.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1
	ImmutableReplicas int32 `json:"immutableReplicas,omitempty"`
}

// GameServerPort is a port that players connect to.
type GameServerPort struct {
	Name string `json:"name,omitempty"`
	// Range names the port range that a Dynamic or Passthrough port is picked from.
	Range string `json:"range,omitempty"`
	// PortPolicy says who chooses the host port: Stadion (Dynamic, the default; or Passthrough, where the game listens
	// on the same number), you (Static), or nobody, for there is none (None).
	// +kubebuilder:validation:Enum=Dynamic;Static;Passthrough;None
	PortPolicy string `json:"portPolicy,omitempty"`
	// Container names the container that listens, if it is not the game's.
	Container string `json:"container,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	ContainerPort int32 `json:"containerPort,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	HostPort int32 `json:"hostPort,omitempty"`
	// Protocol is UDP (the default), TCP, or TCPUDP for both on one number.
	// +kubebuilder:validation:Enum=UDP;TCP;TCPUDP
	Protocol corev1.Protocol `json:"protocol,omitempty"`
}

// Health says how often the game must send health pings.
type Health struct {
	// Disabled turns the pings off. A crash is still noticed.
	Disabled bool `json:"disabled"`
	// PeriodSeconds is the longest time between two pings. The default is 5.
	// +kubebuilder:validation:Minimum=0
	PeriodSeconds int32 `json:"periodSeconds,omitempty"`
	// FailureThreshold is how many periods without a ping make the server Unhealthy. The default is 3.
	// +kubebuilder:validation:Minimum=1
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
	// InitialDelaySeconds is how long after its start the game need not ping. The default is 5.
	// +kubebuilder:validation:Minimum=0
	InitialDelaySeconds int32 `json:"initialDelaySeconds,omitempty"`
}

// SDKServer configures the sidecar that serves the SDK to the game.
type SDKServer struct {
	// +kubebuilder:validation:Enum=Error;Info;Debug;Trace
	LogLevel string `json:"logLevel,omitempty"`
	// GRPCPort is 9357 by default.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	GRPCPort int32 `json:"grpcPort,omitempty"`
	// HTTPPort is 9358 by default.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	HTTPPort int32 `json:"httpPort,omitempty"`
}

// PlayersSpec configures player tracking.
type PlayersSpec struct {
	// +kubebuilder:validation:Minimum=0
	InitialCapacity int64 `json:"initialCapacity"`
}

// Eviction says who may evict the server's Pod.
type Eviction struct {
	// Safe is Never (the default), OnUpgrade (a drain may) or Always (the cluster autoscaler may too).
	// +kubebuilder:validation:Enum=Always;OnUpgrade;Never
	Safe string `json:"safe,omitempty"`
}

// CounterStatus is a number with an upper bound.
type CounterStatus struct {
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	Count int64 `json:"count"`
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=0
	Capacity int64 `json:"capacity"`
}

// ListStatus is a set of strings with an upper bound on its size.
type ListStatus struct {
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	Capacity int64 `json:"capacity"`
	// +default=[]
	// +kubebuilder:validation:MaxItems=1000
	Values []string `json:"values"`
}

// GameServerStatus is what is true of a server now. It is not a subresource, so that one write can change the state,
// labels and counters together.
type GameServerStatus struct {
	// +kubebuilder:validation:Enum=PortAllocation;Creating;Starting;Scheduled;RequestReady;Ready;Reserved;Allocated;Shutdown;Unhealthy;Error
	State string `json:"state,omitempty"`
	// +nullable
	Ports []GameServerStatusPort `json:"ports"`
	// Address is the best address of the server's node.
	Address string `json:"address"`
	// Addresses are all those of the node, then those of the Pod.
	// +nullable
	Addresses []corev1.NodeAddress `json:"addresses"`
	NodeName  string               `json:"nodeName"`
	// ReservedUntil is when a timed reservation ends.
	// +nullable
	ReservedUntil *metav1.Time `json:"reservedUntil"`
	// +nullable
	Players *PlayerStatus `json:"players"`
	// +nullable
	// +kubebuilder:validation:MaxProperties=1000
	Counters map[string]CounterStatus `json:"counters,omitempty"`
	// +nullable
	// +kubebuilder:validation:MaxProperties=1000
	Lists    map[string]ListStatus `json:"lists,omitempty"`
	Eviction *Eviction             `json:"eviction,omitempty"`
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1
	ImmutableReplicas int32 `json:"immutableReplicas,omitempty"`
}

// GameServerStatusPort is the number at which players reach a port.
type GameServerStatusPort struct {
	Name string `json:"name,omitempty"`
	Port int32  `json:"port"`
}

// PlayerStatus lists the connected players.
type PlayerStatus struct {
	Count    int64 `json:"count"`
	Capacity int64 `json:"capacity"`
	// +nullable
	IDs []string `json:"ids"`
}

// UnmarshalJSON never fails: what does not fit is left out, and DecodeError says why.
func (gs *GameServer) UnmarshalJSON(data []byte) error {
	type plain GameServer
	gs.DecodeError = lenient.Decode(data, (*plain)(gs))
	return nil
}

// GameServerList is a page of GameServers.
//
// +kubebuilder:object:root=true
type GameServerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GameServer `json:"items"`
}
