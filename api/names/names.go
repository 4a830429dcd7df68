// Package names holds the states, labels, annotations and causes that Stadion's programs agree on. It imports
// nothing, so that the sidecar can use it.
package names

// The states of a GameServer.
const (
	PortAllocation = "PortAllocation"
	Creating       = "Creating"
	Starting       = "Starting"
	Scheduled      = "Scheduled"
	RequestReady   = "RequestReady"
	Ready          = "Ready"
	Reserved       = "Reserved"
	Allocated      = "Allocated"
	Shutdown       = "Shutdown"
	Unhealthy      = "Unhealthy"
	Error          = "Error"

	// Gone is no state of a stored server. It ends the history on a closing Event.
	Gone = "Gone"
)

// MaxListCapacity is the most values that a server's list can hold.
const MaxListCapacity = 1000

// PodIPAddress is the type of the Pod's own addresses in a server's status.
const PodIPAddress = "PodIP"

// IsStarting reports whether a server in this state is on its way to Ready.
func IsStarting(state string) bool { return state != Ready && !IsInUse(state) && !IsOver(state) }

// IsInUse reports whether a server in this state holds a match, which Stadion never ends.
func IsInUse(state string) bool { return state == Allocated || state == Reserved }

// IsOver reports whether a server in this state will never host a match again.
func IsOver(state string) bool { return state == Shutdown || state == Unhealthy || state == Error }

// Labels, annotations and the finalizer that Agones' users know.
const (
	FleetLabel         = "agones.dev/fleet"
	GameServerSetLabel = "agones.dev/gameserverset"
	GameServerLabel    = "agones.dev/gameserver"
	RoleLabel          = "agones.dev/role"
	GameServerRole     = "gameserver"
	SafeToEvictLabel   = "agones.dev/safe-to-evict"

	// SDKPrefix goes before every label and annotation key that a game sets.
	SDKPrefix               = "agones.dev/sdk-"
	SDKVersionAnnotation    = "agones.dev/sdk-version"
	LastAllocatedAnnotation = "agones.dev/last-allocated"
	ErroredAtAnnotation     = "agones.dev/errored-at"
	DevAddressAnnotation    = "agones.dev/dev-address"
	ContainerAnnotation     = "agones.dev/container"
	SafeToEvictAnnotation   = "cluster-autoscaler.kubernetes.io/safe-to-evict"

	Finalizer = "agones.dev/controller"
	// LegacyFinalizer is on servers made by old versions of Agones.
	LegacyFinalizer = "agones.dev"
	// DisruptionBudget is the name of the budget that protects a namespace's game Pods from eviction.
	DisruptionBudget = "agones-gameserver-safe-to-evict-false"
	// SDKServiceAccount is the account that game Pods use by default, in namespaces that have one.
	SDKServiceAccount = "agones-sdk"
)

// Stadion's own annotations. They are annotations, not fields, because Agones' typed clients drop unknown fields.
const (
	// ReadyTimeoutAnnotation is the longest time, as a Go duration, from a server's creation to Ready.
	ReadyTimeoutAnnotation = "stadion.dev/ready-timeout"
	// AllocatedTimeoutAnnotation is the longest time, as a Go duration, that a server stays Allocated.
	AllocatedTimeoutAnnotation = "stadion.dev/allocated-timeout"
	// HistoryAnnotation holds the recent transitions, on a server and on its closing Event.
	HistoryAnnotation = "stadion.dev/history"
	// LedgerAnnotation holds what has been applied to a server, so that a retry never applies twice.
	LedgerAnnotation = "stadion.dev/ledger"
	// OutdatedAnnotation is put on an idle Fleet server whose sidecar is not the current one. The fleet service then
	// replaces it as it would one on a draining node.
	OutdatedAnnotation = "stadion.dev/outdated"
	// SidecarAnnotation, on a Pod, is a hash of its sidecar's image and settings.
	SidecarAnnotation = "stadion.dev/sidecar"
	// PortsAnnotation, on a Pod, holds its server's ports with the numbers that were picked for them.
	PortsAnnotation = "stadion.dev/ports"
	// EndingLabel marks a closing Event, and holds the cause.
	EndingLabel = "stadion.dev/ending"
)

// Why a server changed state. Causes appear in its history, as its closing Event's reason, and as a metric label.
const (
	CauseCreated       = "Created"
	CauseUnschedulable = "Unschedulable"
	CausePodScheduled  = "PodScheduled"
	CauseDevAddress    = "DevAddress"
	CauseSDKReady      = "SDKReady"
	CauseSDKReserve    = "SDKReserve"
	CauseSDKAllocate   = "SDKAllocate"
	CauseReserveEnded  = "ReserveEnded"
	CauseAllocation    = "Allocation"
	CauseEdited        = "Edited"

	CauseSDKShutdown      = "SDKShutdown"
	CauseCleanExit        = "CleanExit"
	CauseCrash            = "Crash"
	CauseOOMKilled        = "OOMKilled"
	CauseMissedPings      = "MissedPings"
	CauseEvicted          = "Evicted"
	CausePodDeleted       = "PodDeleted"
	CausePodFailed        = "PodFailed"
	CausePodRefused       = "PodRefused"
	CauseAddressChanged   = "AddressChanged"
	CauseReadyTimeout     = "ReadyTimeout"
	CauseAllocatedTimeout = "AllocatedTimeout"
	CauseScaleDown        = "ScaleDown"
	CauseRollout          = "Rollout"
	CauseNodeDrain        = "NodeDrain"
	CauseSidecarUpgrade   = "SidecarUpgrade"
	CauseDeleted          = "Deleted"
	CauseOwnerDeleted     = "OwnerDeleted"
)

// What a game Pod's containers are given.
const (
	SidecarContainer = "stadion-sidecar"
	// SidecarTokenVolume holds the token by which the sidecar proves which Pod it is in.
	SidecarTokenVolume = "stadion-token"
	// SidecarProgram is where the sidecar's image holds its program.
	SidecarProgram = "/stadion-sidecar"

	SDKGRPCPortEnv = "AGONES_SDK_GRPC_PORT"
	SDKHTTPPortEnv = "AGONES_SDK_HTTP_PORT"
	// PortEnvPrefix goes before a port's upper-cased name. The value is the port to listen on.
	PortEnvPrefix = "STADION_PORT_"

	// HealthAddressesEnv gives the sidecar a comma-separated list of host:port, any of which leads to health.
	HealthAddressesEnv = "STADION_HEALTH_ADDRESSES"
	// HealthCAEnv gives the sidecar the PEM certificates that health's own must chain to.
	HealthCAEnv = "STADION_HEALTH_CA"
	// TokenFileEnv gives the sidecar the path of its Pod-bound token.
	TokenFileEnv = "STADION_TOKEN_FILE" //nolint:gosec // The name of a variable, not a secret.
)

// Each service's name is also its service account, its Service, the name in its certificate, and the audience of the
// tokens that it accepts.
const (
	HealthService     = "stadion-health"
	AllocatorService  = "stadion-allocator"
	FleetService      = "stadion-fleet"
	AutoscalerService = "stadion-autoscaler"
)
