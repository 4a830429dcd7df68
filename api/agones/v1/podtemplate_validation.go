package v1

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"stadion.dev/stadion/api/names"
)

// DecodeStrict is Decode, but reports each unknown field with its path. If a value has the wrong type, it reports that
// and returns no template. The CRDs have no schema for the template, so nothing else would notice either.
func (t PodTemplate) DecodeStrict(path *field.Path) (*corev1.PodTemplateSpec, field.ErrorList) {
	if fault := t.checkQuantities(path); fault != nil {
		return nil, field.ErrorList{fault}
	}
	var template corev1.PodTemplateSpec
	unknown, err := kjson.UnmarshalStrict(t.bytes(), &template, kjson.DisallowUnknownFields)
	if err != nil {
		var document any
		_ = t.decodeInto(&document) // What is not even JSON is blamed as a whole.
		return nil, field.ErrorList{field.Invalid(blame(document, path, isPodTemplate), field.OmitValueType{}, err.Error())}
	}
	var errs field.ErrorList
	for _, err := range unknown {
		at := path
		if fieldErr := kjson.FieldError(nil); errors.As(err, &fieldErr) {
			at = path.Child(fieldErr.FieldPath())
		}
		errs = append(errs, field.Forbidden(at, "a Pod template has no such field"))
	}
	return &template, errs
}

func isPodTemplate(document any) bool {
	raw, err := json.Marshal(document)
	return err == nil && kjson.UnmarshalCaseSensitivePreserveInts(raw, new(corev1.PodTemplateSpec)) == nil
}

// blame narrows a value that does not fit down to its first part that does not. The decoder's own errors give no list
// indexes, and for a bad quantity no path at all.
func blame(value any, path *field.Path, fits func(any) bool) *field.Path {
	switch value := value.(type) {
	case map[string]any:
		if !fits(map[string]any{}) {
			return path
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if fitsHere := func(part any) bool { return fits(map[string]any{key: part}) }; !fitsHere(value[key]) {
				return blame(value[key], path.Child(key), fitsHere)
			}
		}
	case []any:
		if !fits([]any{}) {
			return path
		}
		fitsHere := func(part any) bool { return fits([]any{part}) }
		for i, item := range value {
			if !fitsHere(item) {
				return blame(item, path.Index(i), fitsHere)
			}
		}
	}
	return path
}

// validateLeavesSidecarAlone refuses a template that uses the sidecar's name, or the volume with its token.
func validateLeavesSidecarAlone(pod *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	refuse := func(name, reserved string, at *field.Path) {
		if name == reserved {
			errs = append(errs, field.Invalid(at.Child("name"), name, "is reserved for Stadion's sidecar"))
		}
	}
	check := func(containers []corev1.Container, path *field.Path) {
		for i, container := range containers {
			refuse(container.Name, names.SidecarContainer, path.Index(i))
			for j, mount := range container.VolumeMounts {
				refuse(mount.Name, names.SidecarTokenVolume, path.Index(i).Child("volumeMounts").Index(j))
			}
		}
	}
	check(pod.Containers, path.Child("containers"))
	check(pod.InitContainers, path.Child("initContainers"))
	for i, volume := range pod.Volumes {
		refuse(volume.Name, names.SidecarTokenVolume, path.Child("volumes").Index(i))
	}
	return errs
}

func validateResources(containers []corev1.Container, path *field.Path) (errs field.ErrorList) {
	for i, container := range containers {
		path := path.Index(i).Child("resources")
		limits, requests := container.Resources.Limits, container.Resources.Requests
		errs = append(errs, validateNotNegative(limits, path.Child("limits"))...)
		errs = append(errs, validateNotNegative(requests, path.Child("requests"))...)
		for _, name := range slices.Sorted(maps.Keys(requests)) {
			request := requests[name]
			if limit, limited := limits[name]; limited && request.Cmp(limit) > 0 {
				errs = append(errs, field.Invalid(path.Child("requests"), request.String(),
					fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String())))
			}
		}
	}
	return errs
}

func validateNotNegative(resources corev1.ResourceList, path *field.Path) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if quantity := resources[name]; quantity.Sign() < 0 {
			errs = append(errs, field.Invalid(path.Key(string(name)), quantity.String(), "must be greater than or equal to 0"))
		}
	}
	return errs
}
