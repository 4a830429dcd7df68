// Package plane runs a real Kubernetes control plane on loopback.
package plane

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/deploy/dev/internal/proc"
	"stadion.dev/stadion/internal/devenv"
)

// Plane is a running control plane.
type Plane struct {
	// Admin and Client may do anything, and have no limit on their rate.
	Admin  *rest.Config
	Client kubernetes.Interface

	program    string
	dir        devenv.Dir
	supervisor *proc.Supervisor
	signingKey *ecdsa.PrivateKey
}

// Start starts etcd and kube-apiserver from program, and returns when the API serves.
func Start(ctx context.Context, program string, dir devenv.Dir, pool *loopback.Pool, supervisor *proc.Supervisor, audit bool) (*Plane, error) {
	etcd, etcdPeer, api := pool.Take(0), pool.Take(0), pool.Take(6443)
	if err := pool.Err(); err != nil {
		return nil, err
	}
	p := &Plane{program: program, dir: dir, supervisor: supervisor}
	if err := p.writeCredentials("https://" + api.Address()); err != nil {
		return nil, fmt.Errorf("making the control plane's credentials: %w", err)
	}
	flags := apiServerFlags(dir, etcd, api)
	if audit {
		more, err := enableAudit(dir)
		if err != nil {
			return nil, err
		}
		flags = append(flags, more...)
	}
	err := errors.Join(p.keep("etcd", etcdFlags(dir, etcd, etcdPeer)), p.keep("kube-apiserver", flags))
	if err != nil {
		return nil, err
	}
	return p, supervisor.Await(ctx, "kube-apiserver", func(ctx context.Context) error {
		return p.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (p *Plane) keep(name string, flags []string) error {
	return p.supervisor.Keep(name, proc.Spec{
		Path: p.program, Args: append([]string{name}, flags...), Env: environment(), PidFile: p.dir.State("pids", name),
	})
}

// StartControllers starts the controller manager. CRDs should exist by then: its garbage collector looks for new kinds
// only twice a minute.
func (p *Plane) StartControllers() error {
	return p.keep(controllerManager, controllerManagerFlags(p.dir))
}

// AwaitControllers returns once Pods can be made in the default namespace.
func (p *Plane) AwaitControllers(ctx context.Context) error {
	return p.supervisor.Await(ctx, controllerManager, func(ctx context.Context) error {
		_, err := p.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (p *Plane) writeCredentials(server string) (err error) {
	for _, name := range []string{apiServerIdentity, etcdIdentity, proxyIdentity} {
		if err := writeIdentity(p.dir, name); err != nil {
			return err
		}
	}
	if p.signingKey, err = writeKey(signingKeyFile(p.dir)); err != nil {
		return err
	}
	ca, err := os.ReadFile(identityIn(p.dir, apiServerIdentity).ca)
	if err != nil {
		return err
	}
	// A token costs the API server less than a client certificate, which it verifies on every request.
	p.Admin = &rest.Config{Host: server, BearerToken: rand.Text(), TLSClientConfig: rest.TLSClientConfig{CAData: ca}, QPS: -1}
	protobuf := rest.CopyConfig(p.Admin)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	if p.Client, err = kubernetes.NewForConfig(protobuf); err != nil {
		return err
	}
	return errors.Join(
		devenv.WriteFile(tokenFile(p.dir), []byte(p.Admin.BearerToken+",admin,admin,system:masters\n")),
		p.WriteKubeconfig(adminKubeconfig(p.dir), p.Admin.BearerToken),
	)
}

// WriteKubeconfig writes a kubeconfig for the holder of token.
func (p *Plane) WriteKubeconfig(path, token string) error {
	const name = "stadion-dev"
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.Admin.Host, CertificateAuthorityData: p.Admin.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return devenv.WriteFile(path, data)
}
