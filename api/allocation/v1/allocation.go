package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// Outcomes of an allocation.
const (
	Allocated   = "Allocated"
	UnAllocated = "UnAllocated"
	Contention  = "Contention"
)

// What an allocation can do to a counter.
const (
	Increment = "Increment"
	Decrement = "Decrement"
)

// GameServerAllocation asks for a server. The reply to its creation holds the answer.
//
// +kubebuilder:object:root=true
type GameServerAllocation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   GameServerAllocationSpec   `json:"spec"`
	Status GameServerAllocationStatus `json:"status"`
}

// GameServerAllocationSpec says which server is wanted, and what to do to it.
type GameServerAllocationSpec struct {
	MultiClusterSetting MultiClusterSetting `json:"multiClusterSetting"`
	// Required is the older form of the last of Selectors.
	Required GameServerSelector `json:"required"`
	// Preferred is the older form of all but the last of Selectors.
	Preferred []GameServerSelector `json:"preferred,omitempty"`
	// Selectors are tried in order.
	Selectors  []GameServerSelector `json:"selectors,omitempty"`
	Priorities []agonesv1.Priority  `json:"priorities,omitempty"`
	Scheduling string               `json:"scheduling"`
	// Metadata is put on the server.
	Metadata Metadata                 `json:"metadata"`
	Counters map[string]CounterAction `json:"counters,omitempty"`
	Lists    map[string]ListAction    `json:"lists,omitempty"`
	// RequestKey makes a retry safe: requests with the same key get the same server.
	RequestKey string `json:"requestKey,omitempty"`
	// WaitSeconds is how long to wait for a server if there is none now.
	WaitSeconds int32 `json:"waitSeconds,omitempty"`
}

// MultiClusterSetting lets an allocation go to other clusters.
type MultiClusterSetting struct {
	Enabled        bool                 `json:"enabled,omitempty"`
	PolicySelector metav1.LabelSelector `json:"policySelector"`
}

// GameServerSelector picks servers by their labels, state, counters and lists.
type GameServerSelector struct {
	metav1.LabelSelector `json:",inline"`

	// GameServerState is Ready (the default) or Allocated.
	GameServerState string                     `json:"gameServerState,omitempty"`
	Counters        map[string]CounterSelector `json:"counters,omitempty"`
	Lists           map[string]ListSelector    `json:"lists,omitempty"`
}

// CounterSelector bounds a counter. A maximum of 0 is no bound.
type CounterSelector struct {
	MinCount     int64 `json:"minCount"`
	MaxCount     int64 `json:"maxCount"`
	MinAvailable int64 `json:"minAvailable"`
	MaxAvailable int64 `json:"maxAvailable"`
}

// ListSelector bounds a list. A maximum of 0 is no bound.
type ListSelector struct {
	ContainsValue string `json:"containsValue"`
	MinAvailable  int64  `json:"minAvailable"`
	MaxAvailable  int64  `json:"maxAvailable"`
}

// CounterAction changes a counter of the allocated server. Action and Amount go together.
type CounterAction struct {
	Action   *string `json:"action,omitempty"`
	Amount   *int64  `json:"amount,omitempty"`
	Capacity *int64  `json:"capacity,omitempty"`
}

// ListAction changes a list of the allocated server.
type ListAction struct {
	AddValues    []string `json:"addValues,omitempty"`
	DeleteValues []string `json:"deleteValues,omitempty"`
	Capacity     *int64   `json:"capacity,omitempty"`
}

// Metadata is a server's labels and annotations.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// GameServerAllocationStatus is the answer.
type GameServerAllocationStatus struct {
	State          string                          `json:"state"`
	GameServerName string                          `json:"gameServerName"`
	Ports          []agonesv1.GameServerStatusPort `json:"ports,omitempty"`
	Address        string                          `json:"address,omitempty"`
	Addresses      []corev1.NodeAddress            `json:"addresses,omitempty"`
	NodeName       string                          `json:"nodeName,omitempty"`
	// Source is "local", or the address of the allocator that answered.
	Source   string                            `json:"source"`
	Metadata *Metadata                         `json:"metadata,omitempty"`
	Counters map[string]agonesv1.CounterStatus `json:"counters,omitempty"`
	Lists    map[string]agonesv1.ListStatus    `json:"lists,omitempty"`
	// Message says why no server was allocated.
	Message string `json:"message,omitempty"`
}
