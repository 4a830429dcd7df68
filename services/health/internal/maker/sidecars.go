package maker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/services/health/internal/pods"
)

// SidecarConfigMap is what the sidecar's chart installs. Its keys outrank the flags.
const SidecarConfigMap = "stadion-sidecar"

// SidecarSettings are as a person writes them, in flags or in the ConfigMap.
type SidecarSettings struct {
	Image, PullPolicy string
	// PullSecrets is a comma-separated list, and Resources is JSON.
	PullSecrets, Resources string
}

// Sidecars says how new Pods' sidecars are to be run.
type Sidecars struct {
	Cache     client.Reader
	Namespace string
	Flags     SidecarSettings
	Addresses string
	CA        func() []byte
	Env       []corev1.EnvVar
}

// Current returns the sidecar that a Pod made now would get.
func (s *Sidecars) Current(ctx context.Context) (pods.Sidecar, error) {
	var config corev1.ConfigMap
	if err := s.Cache.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: SidecarConfigMap}, &config); client.IgnoreNotFound(err) != nil {
		return pods.Sidecar{}, err
	}
	sidecar := pods.Sidecar{
		Image:      cmp.Or(config.Data["image"], s.Flags.Image),
		PullPolicy: corev1.PullPolicy(cmp.Or(config.Data["pullPolicy"], s.Flags.PullPolicy)),
		PullSecrets: strings.FieldsFunc(cmp.Or(config.Data["pullSecrets"], s.Flags.PullSecrets),
			func(r rune) bool { return r == ',' || r == ' ' }),
		HealthAddresses: s.Addresses, HealthCA: string(s.CA()), Env: s.Env,
	}
	if sidecar.Image == "" {
		return sidecar, errors.New("the sidecar has no image: install its chart, or set --sidecar-image")
	}
	if err := json.Unmarshal([]byte(cmp.Or(config.Data["resources"], s.Flags.Resources, "{}")), &sidecar.Resources); err != nil {
		return sidecar, fmt.Errorf("the sidecar's resources are not Kubernetes' resource requirements in JSON: %w", err)
	}
	return sidecar, nil
}

// TracingEnv picks the variables that tell a sidecar where to send spans. Anyone who can read a game Pod can read
// them, so headers, and an address with a password or a query, stay behind.
func TracingEnv(getenv func(string) string) []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, name := range []string{
		"OTEL_SDK_DISABLED", "OTEL_TRACES_EXPORTER",
		"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_INSECURE",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_TRACES_INSECURE",
	} {
		value := getenv(name)
		if address, err := url.Parse(value); value != "" && err == nil && address.User == nil && address.RawQuery == "" {
			env = append(env, corev1.EnvVar{Name: name, Value: value})
		}
	}
	return env
}
