package v1

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/names"
)

// Limits of one allocation.
const (
	MaxSelectors   = 64
	MaxPriorities  = 16
	MaxKeyBytes    = 256
	MaxWaitSeconds = 300
	// MaxTerms bounds the conditions and values in the selectors, again the actions and their values, and again the
	// labels and annotations. Each is compared with servers, or indexed, while all other requests wait.
	MaxTerms = 2048
)

// Default fills in what was left out, and Selectors from their older form if there are none.
func (a *GameServerAllocation) Default() {
	spec := &a.Spec
	spec.Scheduling = cmp.Or(spec.Scheduling, agonesv1.Packed)
	agonesv1.DefaultPriorities(spec.Priorities)
	spec.Required.GameServerState = cmp.Or(spec.Required.GameServerState, names.Ready)
	for _, selectors := range [][]GameServerSelector{spec.Preferred, spec.Selectors} {
		for i := range selectors {
			selectors[i].GameServerState = cmp.Or(selectors[i].GameServerState, names.Ready)
		}
	}
	if len(spec.Selectors) == 0 {
		spec.Selectors = append(slices.Clone(spec.Preferred), spec.Required)
	}
}

// Validate checks a defaulted allocation.
func (a *GameServerAllocation) Validate() (errs field.ErrorList) {
	spec, path := &a.Spec, field.NewPath("spec")
	if errs := spec.checkLimits(path); len(errs) > 0 {
		return errs
	}
	if supported := []string{agonesv1.Packed, agonesv1.Distributed}; !slices.Contains(supported, spec.Scheduling) {
		errs = append(errs, field.NotSupported(path.Child("scheduling"), spec.Scheduling, supported))
	}
	errs = append(errs, spec.Required.validate(path.Child("required"))...)
	for i := range spec.Preferred {
		errs = append(errs, spec.Preferred[i].validate(path.Child("preferred").Index(i))...)
	}
	for i := range spec.Selectors {
		errs = append(errs, spec.Selectors[i].validate(path.Child("selectors").Index(i))...)
	}
	for i, priority := range spec.Priorities {
		errs = append(errs, validatePriority(priority, path.Child("priorities").Index(i))...)
	}
	errs = append(errs, validateEach(spec.Counters, CounterAction.validate, path.Child("counters"))...)
	errs = append(errs, validateEach(spec.Lists, ListAction.validate, path.Child("lists"))...)
	errs = append(errs, check.Metadata(spec.Metadata.Labels, spec.Metadata.Annotations, path.Child("metadata"))...)
	errs = append(errs, validateLabelSelector(&spec.MultiClusterSetting.PolicySelector, path.Child("multiClusterSetting", "policySelector"))...)
	return append(errs, apivalidation.ValidateNonnegativeField(int64(spec.WaitSeconds), path.Child("waitSeconds"))...)
}

func (spec *GameServerAllocationSpec) checkLimits(path *field.Path) (errs field.ErrorList) {
	if count := max(len(spec.Selectors), len(spec.Preferred)); count > MaxSelectors {
		errs = append(errs, field.TooMany(path.Child("selectors"), count, MaxSelectors))
	}
	if len(spec.Priorities) > MaxPriorities {
		errs = append(errs, field.TooMany(path.Child("priorities"), len(spec.Priorities), MaxPriorities))
	}
	conditions, actions := spec.countTerms()
	if conditions > MaxTerms {
		errs = append(errs, field.Invalid(path.Child("selectors"), conditions, fmt.Sprintf("must hold at most %d conditions and values in all", MaxTerms)))
	}
	if actions > MaxTerms {
		errs = append(errs, field.Invalid(path.Child("lists"), actions, fmt.Sprintf("must hold, with counters, at most %d actions and values in all", MaxTerms)))
	}
	if count := len(spec.Metadata.Labels) + len(spec.Metadata.Annotations); count > MaxTerms {
		errs = append(errs, field.TooMany(path.Child("metadata"), count, MaxTerms))
	}
	if len(spec.RequestKey) > MaxKeyBytes {
		errs = append(errs, field.TooLong(path.Child("requestKey"), "", MaxKeyBytes))
	}
	if spec.WaitSeconds > MaxWaitSeconds {
		errs = append(errs, field.Invalid(path.Child("waitSeconds"), spec.WaitSeconds, fmt.Sprintf("must be at most %d", MaxWaitSeconds)))
	}
	return errs
}

func (spec *GameServerAllocationSpec) countTerms() (conditions, actions int) {
	for _, s := range spec.Selectors {
		conditions += len(s.MatchLabels) + len(s.MatchExpressions) + len(s.Counters) + len(s.Lists)
		for _, expression := range s.MatchExpressions {
			conditions += len(expression.Values)
		}
	}
	actions = len(spec.Counters) + len(spec.Lists)
	for _, action := range spec.Lists {
		actions += len(action.AddValues) + len(action.DeleteValues)
	}
	return conditions, actions
}

func validateEach[T any](items map[string]T, validate func(T, *field.Path) field.ErrorList, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(items)) {
		errs = append(errs, validate(items[key], path.Key(key))...)
	}
	return errs
}

func validateLabelSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

func (s *GameServerSelector) validate(path *field.Path) field.ErrorList {
	errs := validateLabelSelector(&s.LabelSelector, path.Child("labelSelector"))
	if s.GameServerState != names.Ready && s.GameServerState != names.Allocated {
		errs = append(errs, field.Invalid(path.Child("gameServerState"), s.GameServerState, "must be Ready or Allocated"))
	}
	errs = append(errs, validateEach(s.Counters, CounterSelector.validate, path.Child("counters"))...)
	return append(errs, validateEach(s.Lists, ListSelector.validate, path.Child("lists"))...)
}

func (s CounterSelector) validate(path *field.Path) field.ErrorList {
	return append(validateBounds("Count", s.MinCount, s.MaxCount, path), validateBounds("Available", s.MinAvailable, s.MaxAvailable, path)...)
}

func (s ListSelector) validate(path *field.Path) field.ErrorList {
	return validateBounds("Available", s.MinAvailable, s.MaxAvailable, path)
}

func validateBounds(name string, low, high int64, path *field.Path) field.ErrorList {
	errs := append(validateAmount(&low, path.Child("min"+name)), validateAmount(&high, path.Child("max"+name))...)
	if high > 0 && high < low {
		errs = append(errs, field.Invalid(path, high, "max"+name+" must be 0, for no limit, or at least min"+name))
	}
	return errs
}

func validateAmount(amount *int64, path *field.Path) field.ErrorList {
	if amount == nil {
		return nil
	}
	return apivalidation.ValidateNonnegativeField(*amount, path)
}

func validatePriority(priority agonesv1.Priority, path *field.Path) (errs field.ErrorList) {
	if priority.Type != agonesv1.PriorityCounter && priority.Type != agonesv1.PriorityList {
		errs = append(errs, field.Invalid(path, priority.Type, "type must be Counter or List"))
	}
	if priority.Key == "" {
		errs = append(errs, field.Invalid(path, priority.Key, "key must not be empty"))
	}
	if priority.Order != agonesv1.Ascending && priority.Order != agonesv1.Descending {
		errs = append(errs, field.Invalid(path, priority.Order, "order must be Ascending or Descending"))
	}
	return errs
}

func (a CounterAction) validate(path *field.Path) field.ErrorList {
	errs := append(validateAmount(a.Amount, path.Child("amount")), validateAmount(a.Capacity, path.Child("capacity"))...)
	if (a.Action == nil) != (a.Amount == nil) {
		errs = append(errs, field.Invalid(path, field.OmitValueType{}, "action and amount must be given together"))
	}
	if a.Action != nil && *a.Action != Increment && *a.Action != Decrement {
		errs = append(errs, field.NotSupported(path.Child("action"), *a.Action, []string{Increment, Decrement}))
	}
	return errs
}

func (a ListAction) validate(path *field.Path) field.ErrorList {
	if a.Capacity != nil && *a.Capacity > names.MaxListCapacity {
		return field.ErrorList{field.Invalid(path.Child("capacity"), *a.Capacity, "must be at most 1000")}
	}
	return validateAmount(a.Capacity, path.Child("capacity"))
}
