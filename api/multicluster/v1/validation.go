package v1

import (
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/internal/lenient"
)

// Limits of one policy.
const (
	MaxEndpoints = 16
	// MaxNameBytes bounds a cluster's name and each endpoint, which errors, metrics and the status repeat. It is the
	// longest host name with a port.
	MaxNameBytes = 259
)

// Default changes nothing: a policy has no defaults.
func (*GameServerAllocationPolicy) Default() {}

// Validate checks the policy, but not that its Secret exists or its cluster answers.
func (p *GameServerAllocationPolicy) Validate() field.ErrorList {
	if p.DecodeError != "" {
		return lenient.Refusal(p.DecodeError)
	}
	spec := field.NewPath("spec")
	errs := apivalidation.ValidateNonnegativeField(int64(p.Spec.Priority), spec.Child("priority"))
	errs = append(errs, apivalidation.ValidateNonnegativeField(p.Spec.Weight, spec.Child("weight"))...)

	info, path := p.Spec.ConnectionInfo, spec.Child("connectionInfo")
	errs = append(errs, validateEndpoints(info.AllocationEndpoints, path.Child("allocationEndpoints"))...)
	if len(info.ClusterName) > MaxNameBytes {
		errs = append(errs, field.TooLong(path.Child("clusterName"), "", MaxNameBytes))
	}
	if info.Namespace != "" {
		errs = append(errs, check.Format(info.Namespace, validation.IsDNS1123Label, path.Child("namespace"))...)
	}
	return append(errs, check.Certificates(info.ServerCA, path.Child("serverCa"))...)
}

func validateEndpoints(endpoints []string, path *field.Path) (errs field.ErrorList) {
	if len(endpoints) > MaxEndpoints {
		return field.ErrorList{field.TooMany(path, len(endpoints), MaxEndpoints)}
	}
	for i, endpoint := range endpoints {
		if endpoint == "" {
			errs = append(errs, field.Required(path.Index(i), "must be a host, or host:port"))
		} else if len(endpoint) > MaxNameBytes {
			errs = append(errs, field.TooLong(path.Index(i), "", MaxNameBytes))
		}
	}
	return errs
}
