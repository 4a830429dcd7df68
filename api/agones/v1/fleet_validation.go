package v1

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/internal/lenient"
)

// Validate checks a defaulted Fleet.
func (f *Fleet) Validate() field.ErrorList {
	if f.DecodeError != "" {
		return lenient.Refusal(f.DecodeError)
	}
	path := field.NewPath("spec")
	errs := append(validateName(f.Name), f.Spec.Strategy.validate(path.Child("strategy"))...)
	errs = append(errs, f.Spec.Template.validate(path.Child("template"))...)
	return append(errs, f.Spec.AllocationOverflow.validate(path.Child("allocationOverflow"))...)
}

// ValidateUpdate checks an edit. A Fleet that was stored under older rules can still be scaled, labelled and deleted.
func (f *Fleet) ValidateUpdate(old *Fleet) field.ErrorList {
	scaled := old.Spec
	scaled.Replicas = f.Spec.Replicas
	if f.DecodeError == old.DecodeError && equality.Semantic.DeepEqual(f.Spec, scaled) {
		return nil
	}
	if old.Spec.Strategy.Type == "" {
		f = f.DeepCopy()
		f.Default()
	}
	return f.Validate()
}

// Validate checks a new set.
func (s *GameServerSet) Validate() field.ErrorList {
	if s.DecodeError != "" {
		return lenient.Refusal(s.DecodeError)
	}
	path := field.NewPath("spec")
	errs := append(validateName(s.Name), s.Spec.Template.validate(path.Child("template"))...)
	return append(errs, s.Spec.AllocationOverflow.validate(path.Child("allocationOverflow"))...)
}

// ValidateUpdate checks an edit, which must leave the meaning of the template alone.
func (s *GameServerSet) ValidateUpdate(old *GameServerSet) field.ErrorList {
	if s.DecodeError == "" && old.DecodeError == "" {
		path := field.NewPath("spec")
		if !s.Spec.Template.Equal(&old.Spec.Template) {
			return field.ErrorList{field.Invalid(path.Child("template"), field.OmitValueType{}, "cannot be changed; a Fleet can roll out a new one")}
		}
		return s.Spec.AllocationOverflow.validate(path.Child("allocationOverflow"))
	}
	if s.DecodeError == old.DecodeError {
		return nil
	}
	return s.Validate()
}

func (s Strategy) validate(path *field.Path) (errs field.ErrorList) {
	if s.Type != RollingUpdate && s.Type != Recreate {
		return field.ErrorList{field.NotSupported(path.Child("type"), s.Type, []string{RollingUpdate, Recreate})}
	}
	if s.Type == Recreate || s.RollingUpdate == nil {
		return nil
	}
	if bound := s.RollingUpdate.MaxUnavailable; bound != nil {
		errs = append(errs, check.CountOrPercent(*bound, path.Child("rollingUpdate", "maxUnavailable"))...)
	}
	if bound := s.RollingUpdate.MaxSurge; bound != nil {
		errs = append(errs, check.CountOrPercent(*bound, path.Child("rollingUpdate", "maxSurge"))...)
	}
	return errs
}

func (t *GameServerTemplateSpec) validate(path *field.Path) field.ErrorList {
	errs := t.Spec.validate(false, path.Child("spec"))
	errs = append(errs, check.Metadata(t.Labels, t.Annotations, path.Child("metadata"))...)
	return append(errs, validateTimeouts(t.Annotations, path.Child("metadata", "annotations"))...)
}

func (o *AllocationOverflow) validate(path *field.Path) field.ErrorList {
	if o == nil {
		return nil
	}
	return check.Metadata(o.Labels, o.Annotations, path)
}
