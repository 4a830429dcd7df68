package testenv

import (
	"io"
	"net/http"
	"os"
	"slices"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/devenv"
)

// Stop sends a signal to processes of the cluster, such as "health-0" or "kube-apiserver", and keeps them from starting
// again until resume is called, or the test ends. resume waits until they are ready. The test must run alone.
func (e *Env) Stop(signal syscall.Signal, processes ...string) (resume func()) {
	e.T.Helper()
	var pids []int
	for _, name := range processes {
		pid, err := e.Dir.Pid(name)
		require.NoError(e.T, err)
		require.NoError(e.T, devenv.WriteFile(e.Dir.Hold(name), nil))
		require.NoError(e.T, syscall.Kill(pid, signal))
		pids = append(pids, pid)
	}
	resumed := false
	resume = func() {
		if resumed {
			return
		}
		resumed = true
		for i, name := range processes {
			require.NoError(e.T, os.Remove(e.Dir.Hold(name)))
			if signal == syscall.SIGSTOP {
				require.NoError(e.T, syscall.Kill(pids[i], syscall.SIGCONT))
			}
		}
		e.AwaitServices()
	}
	e.T.Cleanup(resume)
	for _, pid := range pids {
		if signal != syscall.SIGSTOP {
			Eventually(e.T, func(c *assert.CollectT) { require.ErrorIs(c, syscall.Kill(pid, 0), syscall.ESRCH) })
		}
	}
	return resume
}

// Restart is Stop, resumed at once.
func (e *Env) Restart(signal syscall.Signal, processes ...string) {
	e.T.Helper()
	e.Stop(signal, processes...)()
}

// AwaitServices waits until every replica that is not being kept down is ready.
func (e *Env) AwaitServices() {
	e.T.Helper()
	for _, replica := range e.Replicas {
		if _, err := os.Stat(e.Dir.Hold(replica.Name)); err != nil && replica.Metrics != "" {
			Eventually(e.T, func(c *assert.CollectT) { Fetch(c, "http://"+replica.Metrics+"/ready") })
		}
	}
}

// Replica returns the addresses of a process, such as "allocator-0".
func (c *Cluster) Replica(name string) devenv.Replica {
	return c.Replicas[slices.IndexFunc(c.Replicas, func(r devenv.Replica) bool { return r.Name == name })]
}

// Fetch returns the body of a page that must answer 200.
func Fetch(t require.TestingT, url string) string {
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", url, body)
	return string(body)
}
