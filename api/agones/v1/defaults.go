package v1

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/version"
)

// The ports that the SDK is served on unless the spec says otherwise.
const (
	DefaultSDKGRPCPort = 9357
	DefaultSDKHTTPPort = 9358
)

// Default fills in what was left out. On a live server it changes nothing that is there.
func (gs *GameServer) Default() {
	if gs.DecodeError != "" {
		return
	}
	stampVersion(&gs.ObjectMeta)
	if gs.DeletionTimestamp == nil && !slices.Contains(gs.Finalizers, names.Finalizer) {
		gs.Finalizers = append(gs.Finalizers, names.Finalizer)
	}
	if gs.UID == "" {
		gs.Spec.adoptSoleContainer()
	}
	gs.Spec.Default()
	gs.defaultStatus()
}

// DevAddress returns the address of a server that runs outside the cluster, and whether this is one.
func (gs *GameServer) DevAddress() (string, bool) {
	address, found := gs.Annotations[names.DevAddressAnnotation]
	return address, found
}

// IsPicked reports whether Stadion chooses the port's number.
func (p GameServerPort) IsPicked() bool {
	return p.PortPolicy == Dynamic || p.PortPolicy == Passthrough
}

// Default fills in what was left out.
func (s *GameServerSpec) Default() {
	if s.Container == "" {
		s.adoptSoleContainer()
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		port.Range = cmp.Or(port.Range, DefaultPortRange)
		port.PortPolicy = cmp.Or(port.PortPolicy, Dynamic)
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolUDP)
		port.Container = cmp.Or(port.Container, s.Container)
	}
	if !s.Health.Disabled {
		s.Health.InitialDelaySeconds = cmp.Or(s.Health.InitialDelaySeconds, 5)
		s.Health.PeriodSeconds = cmp.Or(s.Health.PeriodSeconds, 5)
		s.Health.FailureThreshold = cmp.Or(s.Health.FailureThreshold, 3)
	}
	s.Scheduling = cmp.Or(s.Scheduling, Packed)
	s.SDKServer.LogLevel = cmp.Or(s.SDKServer.LogLevel, "Info")
	s.SDKServer.GRPCPort = cmp.Or(s.SDKServer.GRPCPort, DefaultSDKGRPCPort)
	s.SDKServer.HTTPPort = cmp.Or(s.SDKServer.HTTPPort, DefaultSDKHTTPPort)
	if s.Eviction == nil {
		s.Eviction = &Eviction{}
	}
	s.Eviction.Safe = cmp.Or(s.Eviction.Safe, EvictionSafeNever)
	s.ImmutableReplicas = 1
}

// podOutline is the little of a Pod template that defaults depend on.
//
// +kubebuilder:object:generate=false
type podOutline struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Containers []struct {
			Name string `json:"name"`
		} `json:"containers"`
	} `json:"spec"`
}

func (t PodTemplate) outline() podOutline {
	var outline podOutline
	_ = t.decodeInto(&outline) // Validation reports a template that cannot be decoded.
	return outline
}

// adoptSoleContainer overrules whatever name was given, because manifests written for Agones rely on that.
func (s *GameServerSpec) adoptSoleContainer() {
	if containers := s.Template.outline().Spec.Containers; len(containers) == 1 {
		s.Container = containers[0].Name
	}
}

func (gs *GameServer) defaultStatus() {
	spec, status := &gs.Spec, &gs.Status
	if status.State == "" {
		status.State = names.Creating
		if slices.ContainsFunc(spec.Ports, GameServerPort.IsPicked) {
			status.State = names.PortAllocation
		}
	}
	if status.Players == nil {
		// Clients of Agones take it for granted that this is there, whatever the spec says.
		status.Players = &PlayerStatus{Capacity: cmp.Or(spec.Players, &PlayersSpec{}).InitialCapacity}
	}
	if status.Counters == nil {
		status.Counters = maps.Clone(spec.Counters)
	}
	if status.Lists == nil && spec.Lists != nil {
		status.Lists = make(map[string]ListStatus, len(spec.Lists))
		for key, list := range spec.Lists {
			status.Lists[key] = ListStatus{Capacity: list.Capacity, Values: append([]string{}, list.Values...)}
		}
	}
	if status.Eviction == nil || status.Eviction.Safe == "" {
		status.Eviction = &Eviction{Safe: spec.Eviction.Safe}
		if spec.Template.outline().Metadata.Annotations[names.SafeToEvictAnnotation] == "true" {
			status.Eviction.Safe = EvictionSafeAlways
		}
	}
	status.ImmutableReplicas = 1
}

// Default changes nothing: a set has no defaults of its own, and its template's appear on its servers.
func (*GameServerSet) Default() {}

// Default fills in what was left out, but not in the template, whose defaults appear on its servers.
func (f *Fleet) Default() {
	if f.DecodeError != "" {
		return
	}
	stampVersion(&f.ObjectMeta)
	f.Spec.Scheduling = cmp.Or(f.Spec.Scheduling, Packed)
	DefaultPriorities(f.Spec.Priorities)

	strategy := &f.Spec.Strategy
	strategy.Type = cmp.Or(strategy.Type, RollingUpdate)
	if strategy.Type == RollingUpdate {
		bounds := cmp.Or(strategy.RollingUpdate, &RollingUpdateBounds{})
		bounds.MaxSurge = cmp.Or(bounds.MaxSurge, new(intstr.FromString("25%")))
		bounds.MaxUnavailable = cmp.Or(bounds.MaxUnavailable, new(intstr.FromString("25%")))
		strategy.RollingUpdate = bounds
	}
}

// DefaultPriorities gives an order to each priority that has none.
func DefaultPriorities(priorities []Priority) {
	for i := range priorities {
		priorities[i].Order = cmp.Or(priorities[i].Order, Ascending)
	}
}

func stampVersion(meta *metav1.ObjectMeta) {
	if !metav1.HasAnnotation(*meta, names.SDKVersionAnnotation) {
		metav1.SetMetaDataAnnotation(meta, names.SDKVersionAnnotation, version.Version)
	}
}
