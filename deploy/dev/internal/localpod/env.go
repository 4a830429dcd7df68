package localpod

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/internal/devenv"
)

// inherited are the variables of ours that stand for what an image would set.
var inherited = []string{"PATH", "HOME", "USER", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}

// withInherited returns a process's whole environment. Later entries win.
func withInherited(container *corev1.Container, env map[string]string) []string {
	all := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, name) && (!kubelet.IsSidecar(container) || !strings.HasPrefix(name, "OTEL_"))
	})
	all = append(all, devenv.ListenHostEnv+"="+loopback.Host)
	for name, value := range env {
		all = append(all, name+"="+value)
	}
	return all
}

// environment returns the variables that a kubelet would give a container.
func environment(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, container *corev1.Container) (map[string]string, error) {
	from := sources{ctx: ctx, client: client, pod: pod}
	env := map[string]string{"HOSTNAME": pod.Name}
	for _, source := range container.EnvFrom {
		values, err := from.all(source)
		if err != nil {
			return nil, err
		}
		for name, value := range values {
			env[source.Prefix+name] = value
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
		} else if value, found, err := from.one(variable.ValueFrom); err != nil {
			return nil, fmt.Errorf("env %s: %w", variable.Name, err)
		} else if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

type sources struct {
	ctx    context.Context
	client kubernetes.Interface
	pod    *corev1.Pod
}

func (s sources) all(source corev1.EnvFromSource) (map[string]string, error) {
	if ref := source.ConfigMapRef; ref != nil {
		configMap, err := s.client.CoreV1().ConfigMaps(s.pod.Namespace).Get(s.ctx, ref.Name, metav1.GetOptions{})
		return configMap.Data, unlessOptional(err, ref.Optional)
	}
	secret, err := s.client.CoreV1().Secrets(s.pod.Namespace).Get(s.ctx, source.SecretRef.Name, metav1.GetOptions{})
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values, unlessOptional(err, source.SecretRef.Optional)
}

func (s sources) one(source *corev1.EnvVarSource) (value string, found bool, err error) {
	var whole corev1.EnvFromSource
	var key string
	var optional *bool
	if ref := source.ConfigMapKeyRef; ref != nil {
		whole.ConfigMapRef, key, optional = &corev1.ConfigMapEnvSource{LocalObjectReference: ref.LocalObjectReference}, ref.Key, ref.Optional
	} else if ref := source.SecretKeyRef; ref != nil {
		whole.SecretRef, key, optional = &corev1.SecretEnvSource{LocalObjectReference: ref.LocalObjectReference}, ref.Key, ref.Optional
	} else if source.FieldRef != nil {
		return podField(s.pod, source.FieldRef.FieldPath), true, nil
	} else {
		// A process has no resource limits to tell of.
		return "", false, nil
	}
	values, err := s.all(whole)
	if value, found = values[key]; err == nil && !found {
		err = apierrors.NewNotFound(corev1.Resource("key"), key)
	}
	return value, found, unlessOptional(err, optional)
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && optional != nil && *optional {
		return nil
	}
	return err
}

// podField is the downward API.
func podField(pod *corev1.Pod, path string) string {
	field, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	return map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"metadata.labels": pod.Labels[key], "metadata.annotations": pod.Annotations[key],
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.hostIP": loopback.Host, "status.hostIPs": loopback.Host,
		"status.podIP": loopback.Host, "status.podIPs": loopback.Host,
	}[field]
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) where NAME is known, and $$ by $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func expandAll(texts []string, env map[string]string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = expand(text, env)
	}
	return expanded
}
