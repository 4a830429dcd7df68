// Package cluster decides which cluster a command works on, and connects to it.
package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"stadion.dev/stadion/cmd/stadion/internal/term"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/version"
)

// Flags are kubectl's flags for choosing a cluster.
type Flags struct {
	// Plugin is set under kubectl, whose users expect kubectl's cluster and no other.
	Plugin bool

	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// Bind adds the flags to a set.
func (f *Flags) Bind(set *pflag.FlagSet) {
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "Path of the kubeconfig (default: $KUBECONFIG, a running \"make run\", then ~/.kube/config)")
	all := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, all, clientcmd.RecommendedConfigOverrideFlags(""))
	all.Lookup("namespace").Usage = "Namespace to work in (default: the context's)"
	all.Lookup("context").Usage = "Context of the kubeconfig to use"
	all.VisitAll(func(flag *pflag.Flag) {
		// The rest work as in kubectl, but would bury each command's own flags.
		flag.Hidden = flag.Name != "namespace" && flag.Name != "context"
		set.AddFlag(flag)
	})
}

// Namespace is the value of --namespace, which is empty unless it was given.
func (f *Flags) Namespace() string { return f.overrides.Context.Namespace }

// Target is the cluster that a command works on.
type Target struct {
	Config    *rest.Config
	Namespace string
	// Name is the kubeconfig's context, or "stadion-dev".
	Name string
	// Dev is set if the target is a running `make run` that was found without being asked for.
	Dev *devenv.Cluster
}

// Resolve finds the cluster and names it on notice, so that nobody mistakes one cluster for another.
func (f *Flags) Resolve(notice io.Writer) (*Target, error) {
	target := &Target{}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	if !f.chosen() {
		if dev, ok := devenv.Find(); ok {
			rules.ExplicitPath, target.Dev = dev.Kubeconfig(), &dev
		}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New(`no cluster found: start one with "make run", or name one with --kubeconfig or KUBECONFIG`)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if target.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "stadion/" + version.Version
	config.QPS = -1 // The API server's own fairness rules pace us.
	target.Config, target.Name = config, f.contextName(loader)

	where := config.Host
	if target.Dev != nil {
		target.Name, where = "stadion-dev", target.Dev.Dir
	}
	fmt.Fprintln(notice, term.Text(fmt.Sprintf("Cluster: %s (%s)", target.Name, where)))
	return target, nil
}

// chosen reports whether the user has said anything about which cluster to use.
func (f *Flags) chosen() bool {
	return f.Plugin || f.kubeconfig != "" || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" ||
		f.overrides.CurrentContext != "" || f.overrides.Context.Cluster != "" || f.overrides.Context.AuthInfo != "" ||
		f.overrides.ClusterInfo.Server != ""
}

func (f *Flags) contextName(loader clientcmd.ClientConfig) string {
	if f.overrides.CurrentContext != "" {
		return f.overrides.CurrentContext
	}
	if raw, err := loader.RawConfig(); err == nil && raw.CurrentContext != "" {
		return raw.CurrentContext
	}
	return "unnamed"
}
