package simpod

import (
	"context"
	"crypto/tls"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/session"
)

// flushTime is how long a stopping sidecar tries to deliver its game's last calls.
const flushTime = 5 * time.Second

func (s *sandbox) startSidecar(container *corev1.Container) (kubelet.Container, error) {
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	trust, err := s.trustCA(env[names.HealthCAEnv])
	if err != nil {
		return nil, err
	}
	client := session.New(session.Config{
		Addresses: strings.Split(env[names.HealthAddressesEnv], ","),
		TLS:       trust,
		Token:     sync.OnceValues(func() (string, error) { return s.plane.SignPodToken(s.pod, names.HealthService) }),
		OnUpdate: func(update session.Update) {
			if update.Server != nil {
				s.sawState(update.Server.GetState())
			}
		},
	})
	s.change(func() { s.sdk = sessionSDK{client} })
	return s.simulate(func(terminated, killed context.Context) kubelet.Exit {
		connected, disconnect := context.WithCancel(killed)
		context.AfterFunc(terminated, func() {
			defer disconnect()
			ctx, cancel := context.WithTimeout(killed, flushTime)
			defer cancel()
			client.Flush(ctx) // Calls that are left are lost, as in the real sidecar.
		})
		client.Run(connected)
		return kubelet.Exit{}
	}), nil
}

func (r *Runtime) trustCA(ca string) (*tls.Config, error) {
	if config, ok := r.trust.Load(ca); ok {
		return config.(*tls.Config), nil
	}
	config, err := session.TrustCA([]byte(ca))
	if err == nil {
		r.trust.Store(ca, config)
	}
	return config, err
}

// sessionSDK ignores results: these calls stay queued until they are settled.
type sessionSDK struct{ client *session.Client }

func (s sessionSDK) Ready(ctx context.Context) {
	s.client.Do(ctx, &healthv1.Change{Kind: &healthv1.Change_Ready_{Ready: &healthv1.Change_Ready{}}}) //nolint:errcheck // See above.
}

func (s sessionSDK) Shutdown(ctx context.Context) {
	s.client.Do(ctx, &healthv1.Change{Kind: &healthv1.Change_Shutdown_{Shutdown: &healthv1.Change_Shutdown{}}}) //nolint:errcheck // See above.
}
