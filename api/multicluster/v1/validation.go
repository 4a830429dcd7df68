package v1

import (
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/internal/lenient"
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
	for i, endpoint := range info.AllocationEndpoints {
		if endpoint == "" {
			errs = append(errs, field.Required(path.Child("allocationEndpoints").Index(i), "must be a host, or host:port"))
		}
	}
	if info.Namespace != "" {
		errs = append(errs, check.Format(info.Namespace, validation.IsDNS1123Label, path.Child("namespace"))...)
	}
	return append(errs, check.Certificates(info.ServerCA, path.Child("serverCa"))...)
}
