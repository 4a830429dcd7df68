package v1

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/api/internal/check"
	"stadion.dev/stadion/api/internal/lenient"
)

// Default fills in what was left out.
func (a *FleetAutoscaler) Default() {
	if a.DecodeError != "" {
		return
	}
	sync := cmp.Or(a.Spec.Sync, &Sync{})
	sync.Type = cmp.Or(sync.Type, FixedInterval)
	sync.FixedInterval.Seconds = cmp.Or(sync.FixedInterval.Seconds, 30)
	a.Spec.Sync = sync
}

// Validate checks a new autoscaler.
func (a *FleetAutoscaler) Validate() field.ErrorList { return a.ValidateUpdate(&FleetAutoscaler{}) }

// ValidateUpdate checks an edit. A schedule that has ended is refused only if it is new, and an autoscaler that was
// stored under older rules can still be labelled and deleted.
func (a *FleetAutoscaler) ValidateUpdate(old *FleetAutoscaler) field.ErrorList {
	if old.UID != "" && a.DecodeError == old.DecodeError && equality.Semantic.DeepEqual(a.defaultedSpec(), old.defaultedSpec()) {
		return nil
	}
	errs := a.ValidateStored()
	oldEntries := old.Spec.Policy.Entries()
	for i, entry := range a.Spec.Policy.Entries() {
		end := entry.end()
		known := slices.ContainsFunc(oldEntries, func(old ChainEntry) bool { return old.end().Equal(end) })
		if !end.IsZero() && end.Before(time.Now()) && !known {
			errs = append(errs, field.Invalid(a.Spec.Policy.entryPath(i).Child("schedule", "between", "end"), end.Format(time.RFC3339), "is in the past"))
		}
	}
	return errs
}

// ValidateStored checks all that does not depend on the time. An autoscaler that passes is safe to run.
func (a *FleetAutoscaler) ValidateStored() (errs field.ErrorList) {
	if a.DecodeError != "" {
		return lenient.Refusal(a.DecodeError)
	}
	policy := &a.Spec.Policy
	entries := policy.Entries()
	if len(entries) == 0 {
		errs = append(errs, field.Required(field.NewPath("spec", "policy", "chain"), "a Chain needs at least one entry"))
	}
	ids := sets.New[string]()
	for i, entry := range entries {
		if ids.Has(entry.ID) {
			errs = append(errs, field.Invalid(field.NewPath("spec", "policy", "chain"), entry.ID, "two entries have this id"))
		}
		ids.Insert(entry.ID)
		errs = append(errs, entry.validate(policy.entryPath(i))...)
	}
	if sync := a.Spec.Sync; sync != nil && sync.FixedInterval.Seconds < 0 {
		errs = append(errs, field.Invalid(field.NewPath("spec", "sync", "fixedInterval", "seconds"), sync.FixedInterval.Seconds, "must be above 0"))
	}
	return errs
}

func (a *FleetAutoscaler) defaultedSpec() FleetAutoscalerSpec {
	a = a.DeepCopy()
	a.Default()
	return a.Spec
}

// Entries returns the policies to try, in order, each with an ID: those of a Chain, or else this one alone.
func (p *Policy) Entries() []ChainEntry {
	entries := []ChainEntry{{ScheduledPolicy: p.ScheduledPolicy}}
	if p.Type == Chain {
		entries = slices.Clone(p.Chain)
	}
	for i := range entries {
		entries[i].ID = cmp.Or(entries[i].ID, strconv.Itoa(i))
	}
	return entries
}

func (p *Policy) entryPath(i int) *field.Path {
	if p.Type == Chain {
		return field.NewPath("spec", "policy", "chain").Index(i)
	}
	return field.NewPath("spec", "policy")
}

func (p *ScheduledPolicy) end() time.Time {
	if p.Type != Schedule || p.Schedule == nil {
		return time.Time{}
	}
	return p.Schedule.Between.End.Time
}

func (p *ScheduledPolicy) validate(path *field.Path) field.ErrorList {
	if p.Type != Schedule {
		return p.SizingPolicy.validate(path, false)
	}
	if p.Schedule == nil {
		return missingBlock(path.Child("schedule"), Schedule)
	}
	path = path.Child("schedule")
	_, errs := p.Schedule.Timetable(path)
	return append(errs, p.Schedule.Policy.validate(path.Child("policy"), true)...)
}

func (p *SizingPolicy) validate(path *field.Path, scheduled bool) field.ErrorList {
	switch p.Type {
	case Buffer:
		return p.Buffer.validate(path.Child("buffer"), scheduled)
	case Counter:
		return p.Counter.validate(path.Child("counter"), Counter, scheduled)
	case List:
		return p.List.validate(path.Child("list"), List, scheduled)
	case Webhook:
		return p.Webhook.validate(path.Child("webhook"))
	case Wasm:
		return p.Wasm.validate(path.Child("wasm"))
	case "":
		return field.ErrorList{field.Required(path.Child("type"), "")}
	case Schedule, Chain:
		return field.ErrorList{field.Invalid(path.Child("type"), p.Type, "cannot be nested here")}
	default:
		return field.ErrorList{field.NotSupported(path.Child("type"), p.Type, []string{Buffer, Counter, List, Webhook, Wasm, Schedule, Chain})}
	}
}

func missingBlock(path *field.Path, policyType string) field.ErrorList {
	return field.ErrorList{field.Required(path, "a policy of type "+policyType+" needs this block")}
}

func (p *BufferPolicy) validate(path *field.Path, scheduled bool) field.ErrorList {
	if p == nil {
		return missingBlock(path, Buffer)
	}
	return validateBuffer(p.BufferSize, int64(p.MinReplicas), int64(p.MaxReplicas), "Replicas", path, scheduled)
}

func (p *CapacityPolicy) validate(path *field.Path, policyType string, scheduled bool) field.ErrorList {
	if p == nil {
		return missingBlock(path, policyType)
	}
	errs := validateBuffer(p.BufferSize, p.MinCapacity, p.MaxCapacity, "Capacity", path, scheduled)
	if p.Key == "" {
		errs = append(errs, field.Required(path.Child("key"), ""))
	}
	return errs
}

// validateBuffer lets a minimum be too low to matter inside a Schedule, where Agones does, since such a policy works.
func validateBuffer(size intstr.IntOrString, low, high int64, unit string, path *field.Path, scheduled bool) (errs field.ErrorList) {
	lowPath, highPath := path.Child("min"+unit), path.Child("max"+unit)
	if low > high {
		errs = append(errs, field.Invalid(lowPath, low, "must not be above max"+unit))
	}
	errs = append(errs, check.CountOrPercent(size, path.Child("bufferSize"))...)
	if size.Type == intstr.String {
		if low < 1 && !scheduled {
			errs = append(errs, field.Invalid(lowPath, low, "must be at least 1 when bufferSize is a percentage, which of nothing is nothing"))
		}
		return errs
	}
	if high < int64(size.IntVal) {
		errs = append(errs, field.Invalid(highPath, high, fmt.Sprintf("must be at least bufferSize (%d)", size.IntVal)))
	}
	if low != 0 && low < int64(size.IntVal) && !scheduled {
		errs = append(errs, field.Invalid(lowPath, low, fmt.Sprintf("must be 0, or at least bufferSize (%d)", size.IntVal)))
	}
	return errs
}

// Percent returns the number in a bufferSize such as "25%", and whether it is a valid percentage.
func Percent(size intstr.IntOrString) (int64, bool) { return check.Percent(size) }

func (p *WasmPolicy) validate(path *field.Path) field.ErrorList {
	if p == nil {
		return missingBlock(path, Wasm)
	}
	if p.From.URL == nil {
		return field.ErrorList{field.Required(path.Child("from"), "say where to fetch the module from")}
	}
	return p.From.URL.validate(path.Child("from", "url"))
}

// validate never quotes a URL, which may hold a password.
func (e *Endpoint) validate(path *field.Path) (errs field.ErrorList) {
	switch {
	case e == nil || e.URL == nil && e.Service == nil:
		return field.ErrorList{field.Required(path, "give either url or service")}
	case e.URL != nil && e.Service != nil:
		errs = append(errs, field.Duplicate(path.Child("url"), "give either url or service, not both"))
	case e.URL != nil:
		if parsed, err := url.Parse(*e.URL); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			errs = append(errs, field.Invalid(path.Child("url"), field.OmitValueType{}, "must be an http:// or https:// URL"))
		}
	default:
		errs = append(errs, check.Format(e.Service.Name, validation.IsDNS1123Label, path.Child("service", "name"))...)
		if e.Service.Namespace != "" {
			errs = append(errs, check.Format(e.Service.Namespace, validation.IsDNS1123Label, path.Child("service", "namespace"))...)
		}
	}
	return append(errs, check.Certificates(e.CABundle, path.Child("caBundle"))...)
}
