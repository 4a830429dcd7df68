package service

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	defaultNamespace = "agones-system"
	ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
)

// settings are the flags that every service has.
type settings struct {
	kubeconfig     string
	namespace      string
	grpcAddress    string
	webhookAddress string
	metricsAddress string
	tokenDir       string
	tlsHosts       []string
	logLevel       slog.Level
	drainDelay     time.Duration
	pprof          bool
	version        bool
}

func parseFlags(options Options, args []string) (settings, error) {
	var s settings
	flags := pflag.NewFlagSet(options.Name, pflag.ContinueOnError)
	ownNamespace, _ := os.ReadFile(ownNamespaceFile) // Absent outside a Pod.
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig `file`; in a Pod, leave it out")
	flags.StringVar(&s.namespace, "namespace", cmp.Or(strings.TrimSpace(string(ownNamespace)), defaultNamespace), "the `namespace` that Stadion is installed in")
	flags.StringVar(&s.grpcAddress, "grpc-address", ":9000", "`address` for internal gRPC, over TLS")
	flags.StringVar(&s.webhookAddress, "webhook-address", ":9443", "`address` for calls from the API server, over TLS")
	flags.StringVar(&s.metricsAddress, "metrics-address", ":8080", "`address` for /metrics, /live and /ready")
	flags.StringVar(&s.tokenDir, "token-dir", "/var/run/secrets/stadion.dev", "`directory` with a token file for each service that this one calls, named after it")
	flags.StringSliceVar(&s.tlsHosts, "tls-hosts", nil, "further DNS `names` or IP addresses for the certificate")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
	flags.DurationVar(&s.drainDelay, "drain-delay", 0, "how long to go on serving, unready, after being told to stop")
	flags.BoolVar(&s.pprof, "pprof", false, "serve /debug/pprof/ on the metrics address")
	flags.BoolVar(&s.version, "version", false, "print the version and exit")
	if options.Flags != nil {
		options.Flags(flags)
	}
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return s, s.validate()
}

func (s settings) validate() error {
	if len(validation.IsDNS1123Label(s.namespace)) > 0 {
		return fmt.Errorf("--namespace: %q is not the name of a namespace", s.namespace)
	}
	for flag, address := range map[string]string{"grpc": s.grpcAddress, "webhook": s.webhookAddress, "metrics": s.metricsAddress} {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("--%s-address: %w", flag, err)
		}
	}
	for _, host := range s.tlsHosts {
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimPrefix(host, "*.")))) > 0 {
			return fmt.Errorf("--tls-hosts: %q is neither a DNS name nor an IP address", host)
		}
	}
	if s.drainDelay < 0 {
		return errors.New("--drain-delay must not be negative")
	}
	return nil
}
