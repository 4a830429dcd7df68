package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/deploy/dev/internal/plane"
	"stadion.dev/stadion/deploy/dev/internal/proc"
	"stadion.dev/stadion/internal/devenv"
)

// Balance puts each service's webhook servers behind one port, and returns those ports by Service.
func (l *Layout) Balance(ctx context.Context) (ports map[string]int, err error) {
	backends := map[string][]loopback.Backend{}
	for _, replica := range l.Replicas {
		if name := account(replica.Service); replica.Webhook != "" {
			backends[name] = append(backends[name], loopback.Backend{Address: replica.Webhook, ReadyURL: readyURL(replica)})
		}
	}
	ports = map[string]int{}
	for name := range backends {
		if ports[name], err = loopback.Balance(ctx, backends[name]); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// Start starts every replica.
func (l *Layout) Start(ctx context.Context, p *plane.Plane, supervisor *proc.Supervisor) error {
	for _, service := range Names {
		if err := l.writeCredentials(ctx, p, service); err != nil {
			return err
		}
	}
	for _, replica := range l.Replicas {
		err := supervisor.Keep(replica.Name, proc.Spec{
			Path:    filepath.Join(l.Bin, account(replica.Service)),
			Args:    l.flags(replica),
			PidFile: filepath.Join(l.dir.Pids(), replica.Name),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeCredentials writes what a kubelet would mount into the service's Pod.
func (l *Layout) writeCredentials(ctx context.Context, p *plane.Plane, service string) error {
	if service == ping {
		return nil
	}
	for _, callee := range callees[service] {
		token, err := p.AccountToken(ctx, devenv.Namespace, account(service), account(callee))
		if err != nil {
			return err
		}
		if err := devenv.WriteFile(filepath.Join(l.dir.TokenDir(service), account(callee)), []byte(token)); err != nil {
			return err
		}
	}
	token, err := p.AccountToken(ctx, devenv.Namespace, account(service))
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(l.dir.TokenDir(service), 0o700), p.WriteKubeconfig(l.dir.ServiceKubeconfig(service), token))
}

// Await waits until every replica is ready, and says in env how to reach them.
func (l *Layout) Await(ctx context.Context, p *plane.Plane, supervisor *proc.Supervisor, env *devenv.Env) error {
	scheme := map[bool]string{true: "https://", false: "http://"}[l.MutualTLS]
	for _, replica := range l.Replicas {
		err := supervisor.Await(ctx, replica.Name, func(ctx context.Context) error { return loopback.Probe(ctx, readyURL(replica)) })
		if err != nil {
			return err
		}
		if replica.Service == allocator {
			env.AllocatorGRPC = append(env.AllocatorGRPC, replica.Public)
			env.AllocatorHTTP = append(env.AllocatorHTTP, scheme+replica.Public)
		}
	}
	env.Replicas = l.Replicas
	if !l.MutualTLS {
		return nil
	}
	env.AllocatorCA, env.ClientCert, env.ClientKey = l.dir.State("tls", "ca.crt"), l.dir.State("tls", "tls.crt"), l.dir.State("tls", "tls.key")
	return supervisor.Await(ctx, allocator+"-0", func(ctx context.Context) error {
		const clientSecret = "allocator-client.default"
		return errors.Join(
			copySecret(ctx, p, devenv.Namespace, "allocator-tls-ca", "tls-ca.crt", env.AllocatorCA),
			copySecret(ctx, p, metav1.NamespaceDefault, clientSecret, corev1.TLSCertKey, env.ClientCert),
			copySecret(ctx, p, metav1.NamespaceDefault, clientSecret, corev1.TLSPrivateKeyKey, env.ClientKey),
		)
	})
}

func copySecret(ctx context.Context, p *plane.Plane, namespace, name, key, path string) error {
	secret, err := p.Client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(secret.Data[key]) == 0 {
		return fmt.Errorf("secret %s/%s has no %s", namespace, name, key)
	}
	return devenv.WriteFile(path, secret.Data[key])
}
