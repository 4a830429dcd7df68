package devenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func clusterDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), nil, 0o600))
	return dir
}

func isolate(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func TestTheLastAnnouncedClusterIsFoundUntilItRetracts(t *testing.T) {
	isolate(t)
	retractFirst, err := Announce(clusterDir(t))
	require.NoError(t, err)
	second := clusterDir(t)
	retractSecond, err := Announce(second)
	require.NoError(t, err)

	retractFirst()
	found, ok := Find()
	require.True(t, ok)
	require.Equal(t, second, found.Dir)

	retractSecond()
	_, ok = Find()
	require.False(t, ok)
}

func TestAClusterThatDiedWithoutRetractingIsNotFound(t *testing.T) {
	isolate(t)
	dir := clusterDir(t)
	_, err := Announce(dir)
	require.NoError(t, err)
	dead := exec.Command("true")
	require.NoError(t, dead.Run())
	path, err := notePath()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{"dir":%q,"pid":%d}`, dir, dead.Process.Pid), 0o600))

	_, ok := Find()
	require.False(t, ok)
}
