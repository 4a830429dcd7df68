package v1

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Equal reports whether two templates make the same servers, however they are written: with defaults spelled out or
// not, with null or empty values, with "1" or "1000m".
func (t *GameServerTemplateSpec) Equal(other *GameServerTemplateSpec) bool {
	return t.Hash() == other.Hash()
}

// Hash is the same for templates that are Equal. It may change from one version of Stadion to the next, so compare it
// only with one that this process has worked out.
func (t *GameServerTemplateSpec) Hash() string {
	spec := t.Spec.withDefaults()
	spec.Scheduling = "" // That of the Fleet or set replaces it.
	for key, list := range spec.Lists {
		spec.Lists[key] = ListStatus{Capacity: list.Capacity, Values: append([]string{}, list.Values...)}
	}
	if pod, err := spec.Template.Decode(); err == nil {
		normalizePod(&pod.Spec)
		spec.Template = NewPodTemplate(*pod)
	}
	hash := sha256.New()
	// Only a template that is not JSON could fail, and the API server stores none.
	_ = json.NewEncoder(hash).Encode(GameServerTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: nilIfEmpty(t.Labels), Annotations: nilIfEmpty(t.Annotations), Finalizers: append([]string(nil), t.Finalizers...)},
		Spec:       *spec,
	})
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// normalizePod spells out the commonly written defaults of a game's Pod. Missing one costs only a needless rollout.
func normalizePod(pod *corev1.PodSpec) {
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyOnFailure)
	pod.DNSPolicy = cmp.Or(pod.DNSPolicy, corev1.DNSClusterFirst)
	pod.SchedulerName = cmp.Or(pod.SchedulerName, corev1.DefaultSchedulerName)
	pod.TerminationGracePeriodSeconds = cmp.Or(pod.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	pod.EnableServiceLinks = cmp.Or(pod.EnableServiceLinks, new(corev1.DefaultEnableServiceLinks))
	pod.SecurityContext = nilIfZero(pod.SecurityContext)
	pod.Affinity = nilIfZero(pod.Affinity)
	if pod.Resources = nilIfZero(pod.Resources); pod.Resources != nil {
		normalizeResources(pod.Resources)
	}
	for _, volume := range pod.Volumes {
		if dir := volume.EmptyDir; dir != nil && dir.SizeLimit != nil {
			*dir.SizeLimit = decimal(*dir.SizeLimit)
		}
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			normalizeContainer(&containers[i])
		}
	}
}

func normalizeContainer(container *corev1.Container) {
	container.ImagePullPolicy = cmp.Or(container.ImagePullPolicy, defaultPullPolicy(container.Image))
	container.TerminationMessagePath = cmp.Or(container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	container.TerminationMessagePolicy = cmp.Or(container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	container.SecurityContext = nilIfZero(container.SecurityContext)
	normalizeResources(&container.Resources)
	for i := range container.Ports {
		container.Ports[i].Protocol = cmp.Or(container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range container.Env {
		if env.ValueFrom != nil && env.ValueFrom.FieldRef != nil {
			env.ValueFrom.FieldRef.APIVersion = cmp.Or(env.ValueFrom.FieldRef.APIVersion, "v1")
		}
	}
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || tag == "" && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func normalizeResources(resources *corev1.ResourceRequirements) {
	for _, list := range []corev1.ResourceList{resources.Limits, resources.Requests} {
		for name, quantity := range list {
			list[name] = decimal(quantity)
		}
	}
}

// decimal forgets the notation that a quantity was written in.
func decimal(quantity resource.Quantity) resource.Quantity {
	return *resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalExponent)
}

func nilIfZero[T any](value *T) *T {
	if equality.Semantic.DeepEqual(value, new(T)) {
		return nil
	}
	return value
}

func nilIfEmpty(values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	return values
}
