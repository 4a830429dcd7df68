package v1

import (
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/internal/lenient"
	"stadion.dev/stadion/api/names"
)

const (
	// maxNameLength is that of a label's value, which each of these names becomes.
	maxNameLength = 63
	// maxPorts bounds the work of building a Pod, which gives each container a variable for each port.
	maxPorts = 1000
)

// Clients of Agones match these texts.
const (
	containerRequired = "Container is required when using multiple containers in the pod template"
	containerNotFound = "Could not find a container named "
	portContainerBad  = "Container must be empty or the name of a container in the pod template"
	hostPortForbidden = "HostPort cannot be specified with a Dynamic or Passthrough PortPolicy"
)

// Validate checks a new server. A live one would fail, since the ports that were picked for it are in its spec.
func (gs *GameServer) Validate() field.ErrorList {
	if gs.DecodeError != "" {
		return lenient.Refusal(gs.DecodeError)
	}
	annotations := field.NewPath("metadata", "annotations")
	errs := append(validateName(gs.Name), validateTimeouts(gs.Annotations, annotations)...)
	address, isDev := gs.DevAddress()
	if isDev && net.ParseIP(address) == nil {
		errs = append(errs, field.Invalid(annotations.Child(names.DevAddressAnnotation), address, "must be an IP address"))
	}
	return append(errs, gs.Spec.validate(isDev, field.NewPath("spec"))...)
}

// ValidateUpdate refuses only an edit that makes the server unreadable.
func (gs *GameServer) ValidateUpdate(old *GameServer) field.ErrorList {
	if gs.DecodeError != "" && gs.DecodeError != old.DecodeError {
		return lenient.Refusal(gs.DecodeError)
	}
	return nil
}

func validateName(name string) field.ErrorList {
	if len(name) > maxNameLength {
		return field.ErrorList{field.TooLong(field.NewPath("metadata", "name"), name, maxNameLength)}
	}
	return nil
}

func validateTimeouts(annotations map[string]string, path *field.Path) (errs field.ErrorList) {
	for _, key := range []string{names.ReadyTimeoutAnnotation, names.AllocatedTimeoutAnnotation} {
		text, found := annotations[key]
		if limit, err := time.ParseDuration(text); found && (err != nil || limit <= 0) {
			errs = append(errs, field.Invalid(path.Child(key), text, `must be a positive duration, such as "90s" or "2h"`))
		}
	}
	return errs
}

// validate judges the spec as it would be with its defaults.
func (s *GameServerSpec) validate(isDev bool, path *field.Path) field.ErrorList {
	if len(s.Ports) > maxPorts {
		return field.ErrorList{field.TooMany(path.Child("ports"), len(s.Ports), maxPorts)}
	}
	s = s.withDefaults()
	pod, errs := s.Template.DecodeStrict(path.Child("template"))
	if pod == nil {
		return errs
	}
	if isDev {
		errs = append(errs, s.validateDevPorts(path.Child("ports"))...)
	} else {
		errs = append(errs, s.validateWithPod(&pod.Spec, path)...)
	}
	errs = append(errs, check.Metadata(pod.Labels, pod.Annotations, path.Child("template", "metadata"))...)
	return append(errs, validateLists(s.Lists, path.Child("lists"))...)
}

func (s *GameServerSpec) withDefaults() *GameServerSpec {
	s = s.DeepCopy()
	s.adoptSoleContainer()
	s.Default()
	return s
}

func (s *GameServerSpec) validateWithPod(pod *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	podPath := path.Child("template", "spec")
	if len(pod.Containers) == 0 {
		return field.ErrorList{field.Required(podPath.Child("containers"), "a server needs a container to run its game")}
	}
	listeners := sets.New[string]()
	for _, container := range pod.Containers {
		listeners.Insert(container.Name)
	}
	if s.Container == "" && len(pod.Containers) > 1 {
		errs = append(errs, field.Required(path.Child("container"), containerRequired))
	}
	if !listeners.Has(s.Container) {
		errs = append(errs, field.Invalid(path.Child("container"), s.Container, containerNotFound+s.Container))
	}
	for _, container := range pod.InitContainers {
		if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			listeners.Insert(container.Name)
		}
	}
	for i, port := range s.Ports {
		errs = append(errs, port.validate(listeners, path.Child("ports").Index(i))...)
	}
	if s.SDKServer.GRPCPort == s.SDKServer.HTTPPort {
		errs = append(errs, field.Invalid(path.Child("sdkServer", "httpPort"), s.SDKServer.HTTPPort, "must differ from grpcPort"))
	}
	errs = append(errs, validateLeavesSidecarAlone(pod, podPath)...)
	errs = append(errs, ValidateSecrets(pod, podPath)...)
	errs = append(errs, validateResources(pod.Containers, podPath.Child("containers"))...)
	return append(errs, validateResources(pod.InitContainers, podPath.Child("initContainers"))...)
}

func (p GameServerPort) validate(listeners sets.Set[string], path *field.Path) (errs field.ErrorList) {
	if (p.PortPolicy == Dynamic || p.PortPolicy == Static) && p.ContainerPort == 0 {
		errs = append(errs, field.Required(path.Child("containerPort"), "a "+p.PortPolicy+" port needs the number that the game listens on"))
	}
	if p.PortPolicy == Passthrough && p.ContainerPort != 0 {
		// Forbidden would be the right type, but clients of Agones expect this one.
		errs = append(errs, field.Required(path.Child("containerPort"), "must be left out of a Passthrough port, which listens on its host port"))
	}
	if p.IsPicked() && p.HostPort != 0 {
		errs = append(errs, field.Forbidden(path.Child("hostPort"), hostPortForbidden))
	}
	if p.PortPolicy == Static && p.HostPort == 0 {
		errs = append(errs, field.Required(path.Child("hostPort"), "a Static port needs a number"))
	}
	if p.PortPolicy == None && p.Protocol == ProtocolTCPUDP {
		errs = append(errs, field.Invalid(path.Child("protocol"), p.Protocol, "needs a host port; with the policy None, list one TCP and one UDP port"))
	}
	if p.Container != "" && !listeners.Has(p.Container) {
		errs = append(errs, field.Invalid(path.Child("container"), p.Container, portContainerBad))
	}
	return errs
}

func (s *GameServerSpec) validateDevPorts(path *field.Path) (errs field.ErrorList) {
	for i, port := range s.Ports {
		if port.HostPort == 0 {
			errs = append(errs, field.Required(path.Index(i).Child("hostPort"), "a server with a dev address must give its port numbers"))
		}
		if port.PortPolicy != Static {
			errs = append(errs, field.Required(path.Index(i).Child("portPolicy"), "must be Static on a server with a dev address"))
		}
	}
	return errs
}

// validateLists does what a list type of "set" in the schema would do, without making each later write pay for it.
func validateLists(lists map[string]ListStatus, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		seen := sets.New[string]()
		for i, value := range lists[key].Values {
			if seen.Has(value) {
				errs = append(errs, field.Duplicate(path.Key(key).Child("values").Index(i), value))
			}
			seen.Insert(value)
		}
	}
	return errs
}
