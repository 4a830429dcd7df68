package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/devenv"
)

// kubeconfig names a cluster that is never called.
func kubeconfig(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": %[1]q,
		"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1"}}],
		"contexts": [{"name": %[1]q, "context": {"cluster": "c", "namespace": %[1]q}}]}`, name), 0o600))
	return path
}

func resolve(t *testing.T, args ...string) (*Target, string) {
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Bind(set)
	require.NoError(t, set.Parse(args))
	var notice strings.Builder
	target, err := flags.Resolve(&notice)
	require.NoError(t, err)
	return target, notice.String()
}

func TestARunningDevClusterIsUsedOnlyIfNoOtherIsNamed(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("KUBECONFIG", "")
	dir := filepath.Dir(kubeconfig(t, "dev"))
	_, err := devenv.Announce(dir)
	require.NoError(t, err)

	target, notice := resolve(t, "-n", "games")
	require.Equal(t, "Cluster: stadion-dev ("+dir+")\n", notice)
	require.Equal(t, "games", target.Namespace)
	require.True(t, (&Flags{Plugin: true}).chosen())

	t.Setenv("KUBECONFIG", kubeconfig(t, "staging"))
	target, notice = resolve(t)
	require.Equal(t, "Cluster: staging (https://127.0.0.1)\n", notice)
	require.Equal(t, "staging", target.Namespace)
	require.Nil(t, target.Dev)

	target, _ = resolve(t, "--kubeconfig", kubeconfig(t, "live"))
	require.Equal(t, "live", target.Name)
}
