package plane

import (
	"os"
	"slices"
	"strings"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/internal/devenv"
)

const (
	controllerManager = "kube-controller-manager"
	issuer            = "https://kubernetes.default.svc.cluster.local"
)

func signingKeyFile(dir devenv.Dir) string  { return dir.State("pki", "service-accounts.key") }
func tokenFile(dir devenv.Dir) string       { return dir.State("pki", "tokens.csv") }
func adminKubeconfig(dir devenv.Dir) string { return dir.State("kubeconfig") }

// environment is ours without ETCD_ variables, which etcd would take for flags.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ETCD_") })
}

func etcdFlags(dir devenv.Dir, client, peer loopback.Port) []string {
	id := identityIn(dir, etcdIdentity)
	clientURL, peerURL := "https://"+client.Address(), "https://"+peer.Address()
	return []string{
		"--data-dir=" + dir.State("etcd"),
		"--listen-client-urls=" + clientURL, "--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		// Without client certificates, any user of the machine could read the cluster's Secrets.
		"--cert-file=" + id.cert, "--key-file=" + id.key, "--trusted-ca-file=" + id.ca, "--client-cert-auth",
		"--peer-cert-file=" + id.cert, "--peer-key-file=" + id.key, "--peer-trusted-ca-file=" + id.ca, "--peer-client-cert-auth",
		// With HTTP on a socket of its own, gRPC is served directly instead of through net/http, at less CPU.
		"--listen-client-http-urls=https://" + loopback.Host + ":0", "--enable-grpc-gateway=false",
		"--quota-backend-bytes=8589934592",
		"--log-level=warn",
	}
}

func apiServerFlags(dir devenv.Dir, etcdPort, port loopback.Port) []string {
	own, etcd, proxy := identityIn(dir, apiServerIdentity), identityIn(dir, etcdIdentity), identityIn(dir, proxyIdentity)
	return []string{
		"--bind-address=" + loopback.Host, "--advertise-address=" + loopback.Host, "--secure-port=" + port.String(),
		"--tls-cert-file=" + own.cert, "--tls-private-key-file=" + own.key,
		"--etcd-servers=https://" + etcdPort.Address(),
		"--etcd-cafile=" + etcd.ca, "--etcd-certfile=" + etcd.cert, "--etcd-keyfile=" + etcd.key,

		"--authorization-mode=RBAC", "--token-auth-file=" + tokenFile(dir), "--client-ca-file=" + own.ca,
		"--service-account-issuer=" + issuer,
		"--service-account-key-file=" + signingKeyFile(dir), "--service-account-signing-key-file=" + signingKeyFile(dir),

		// How an aggregated API learns who is calling.
		"--proxy-client-cert-file=" + proxy.cert, "--proxy-client-key-file=" + proxy.key,
		"--requestheader-client-ca-file=" + proxy.ca, "--requestheader-allowed-names=" + proxyIdentity,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",

		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
		// An endpoint may not be on loopback.
		"--endpoint-reconciler-type=none",
		// There is no node controller to take the not-ready taint off again.
		"--disable-admission-plugins=TaintNodesByCondition",
		// Some clusters have this one, and it asks for rights that are easy to forget.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
	}
}

func controllerManagerFlags(dir devenv.Dir) []string {
	return []string{
		"--kubeconfig=" + adminKubeconfig(dir),
		"--controllers=garbage-collector-controller,namespace-controller,serviceaccount-controller," +
			"resourcequota-controller,disruption-controller",
		"--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
	}
}
