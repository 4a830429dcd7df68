package v1

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// allocatorClient is the Secret with the ready-made client certificate.
const allocatorClient = "allocator-client.default"

// ValidateSecrets refuses a Pod that names the allocator's ready-made client Secret.
func ValidateSecrets(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	document, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}
	return findAllocatorClient(document, "", "", path)
}

// findAllocatorClient goes by the fields' names, since a dozen kinds of volume and variable can refer to a Secret: each
// has a secretName, or a name under a field such as secret, secretRef or imagePullSecrets.
func findAllocatorClient(value any, parent, key string, path *field.Path) (errs field.ErrorList) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range slices.Sorted(maps.Keys(value)) {
			errs = append(errs, findAllocatorClient(value[child], key, child, path.Child(child))...)
		}
	case []any:
		for i, item := range value {
			errs = append(errs, findAllocatorClient(item, parent, key, path.Index(i))...)
		}
	case string:
		if value == allocatorClient && (key == "secretName" || key == "name" && strings.Contains(strings.ToLower(parent), "secret")) {
			errs = append(errs, field.Forbidden(path,
				"the Secret "+allocatorClient+" can allocate in every namespace; use a certificate of the game's own"))
		}
	}
	return errs
}
