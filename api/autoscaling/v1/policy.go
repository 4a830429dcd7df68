package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Policy types.
const (
	Buffer   = "Buffer"
	Counter  = "Counter"
	List     = "List"
	Webhook  = "Webhook"
	Wasm     = "Wasm"
	Schedule = "Schedule"
	Chain    = "Chain"
)

// Policy is any policy. Only the block that its type names is used.
type Policy struct {
	ScheduledPolicy `json:",inline"`

	// Chain lists policies, of which the first that applies and works is used.
	// +kubebuilder:validation:MaxItems=100
	Chain []ChainEntry `json:"chain,omitempty"`
}

// ChainEntry is a policy in a Chain: any but another Chain.
type ChainEntry struct {
	// ID names the entry in the status and in Events. The default is its index.
	ID string `json:"id,omitempty"`

	ScheduledPolicy `json:",inline"`
}

// ScheduledPolicy is a SizingPolicy, or a Schedule that holds one.
type ScheduledPolicy struct {
	SizingPolicy `json:",inline"`

	Schedule *SchedulePolicy `json:"schedule,omitempty"`
}

// SizingPolicy works out a size itself, without another policy inside it.
type SizingPolicy struct {
	// Type names the block to use. A Schedule cannot hold a Schedule, and nothing can hold a Chain.
	// +required
	// +kubebuilder:validation:Enum=Buffer;Counter;List;Webhook;Wasm;Schedule;Chain
	Type    string          `json:"type"`
	Buffer  *BufferPolicy   `json:"buffer,omitempty"`
	Counter *CapacityPolicy `json:"counter,omitempty"`
	List    *CapacityPolicy `json:"list,omitempty"`
	Webhook *Endpoint       `json:"webhook,omitempty"`
	Wasm    *WasmPolicy     `json:"wasm,omitempty"`
}

// BufferPolicy keeps spare servers beside the Allocated ones.
type BufferPolicy struct {
	// BufferSize is a number of servers, or a percentage of the Fleet.
	BufferSize intstr.IntOrString `json:"bufferSize"`
	// +kubebuilder:validation:Minimum=0
	MinReplicas int32 `json:"minReplicas"`
	// +required
	// +kubebuilder:validation:Minimum=1
	MaxReplicas int32 `json:"maxReplicas"`
}

// CapacityPolicy keeps free room in a counter or list, summed over the Fleet.
type CapacityPolicy struct {
	// +required
	Key string `json:"key"`
	// BufferSize is an amount of room, or a percentage of the Fleet's capacity.
	// +required
	BufferSize intstr.IntOrString `json:"bufferSize"`
	// +kubebuilder:validation:Minimum=0
	MinCapacity int64 `json:"minCapacity"`
	// +required
	// +kubebuilder:validation:Minimum=1
	MaxCapacity int64 `json:"maxCapacity"`
}

// Endpoint is an HTTP address: either a URL or a Service.
type Endpoint struct {
	URL     *string           `json:"url,omitempty"`
	Service *ServiceReference `json:"service,omitempty"`
	// CABundle holds the PEM certificates that the server's own must chain to. With it, a Service is called over HTTPS.
	CABundle []byte `json:"caBundle,omitempty"`
}

// ServiceReference names a port and a path of a Service.
type ServiceReference struct {
	// +required
	Name string `json:"name"`
	// Namespace is "default" if empty.
	Namespace string  `json:"namespace,omitempty"`
	Path      *string `json:"path,omitempty"`
	// Port is 8000 by default.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`
}

// WasmPolicy asks an Extism plug-in for the size.
type WasmPolicy struct {
	// Function names the export to call.
	// +kubebuilder:default=scale
	Function string `json:"function,omitempty"`
	// Config is given to the plug-in.
	Config map[string]string `json:"config,omitempty"`
	// +required
	From WasmSource `json:"from"`
	// Hash is the SHA-256 that the module must have, in hexadecimal.
	// +kubebuilder:validation:Pattern=`^([a-fA-F0-9]{64})?$`
	Hash string `json:"hash,omitempty"`
}

// WasmSource says where a module is fetched from.
type WasmSource struct {
	URL *Endpoint `json:"url,omitempty"`
}

// SchedulePolicy applies a policy only at certain times.
type SchedulePolicy struct {
	Between      Between      `json:"between"`
	ActivePeriod ActivePeriod `json:"activePeriod"`
	// +required
	Policy SizingPolicy `json:"policy"`
}

// Between bounds the whole schedule. Either end may be left open.
type Between struct {
	// +nullable
	Start metav1.Time `json:"start,omitzero"`
	// +nullable
	End metav1.Time `json:"end,omitzero"`
}

// ActivePeriod is a window that opens again and again.
type ActivePeriod struct {
	// Timezone is the IANA zone that StartCron is read in. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
	// StartCron is when the window opens, in five cron fields. Without it, the window is always open.
	StartCron string `json:"startCron,omitempty"`
	// Duration is how long the window stays open, such as "90m". Without it, the window never closes.
	Duration string `json:"duration,omitempty"`
}
