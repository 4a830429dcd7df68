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
	"stadion.dev/stadion/internal/manifest/manifesttest"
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

func TestAKubeconfigReadsTheSameHoweverItWasSaved(t *testing.T) {
	const text = "apiVersion: v1\nkind: Config\ncurrent-context: live\nclusters:\n- name: c\n  cluster:\n    server: https://127.0.0.1\n" +
		"contexts:\n- name: live\n  context:\n    cluster: c\n    namespace: games\n"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	for name, saved := range manifesttest.Encodings(t, text) {
		if name == "UTF-16 without mark" {
			continue // The file is kubectl's, which refuses that too.
		}
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		target, _ := resolve(t, "--kubeconfig", path)
		require.Equal(t, []string{"live", "games", "https://127.0.0.1"}, []string{target.Name, target.Namespace, target.Config.Host}, name)
	}
}
