package testenv

import (
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/devenv"
)

// Hold sends a signal to a process of the cluster, such as "health-0" or "kube-apiserver", and keeps it from starting
// again until release is called, or the test ends. It waits for nothing but the process's end.
func (e *Env) Hold(signal syscall.Signal, process string) (release func()) {
	e.T.Helper()
	require.NoError(e.T, devenv.WriteFile(e.Dir.Hold(process), nil))
	pid, err := e.Dir.Pid(process)
	require.NoError(e.T, err)
	// It may have exited by itself a moment ago, as a leader of fleet does that has lost its lease.
	_ = syscall.Kill(pid, signal)
	release = sync.OnceFunc(func() {
		assert.NoError(e.T, os.Remove(e.Dir.Hold(process)))
		if signal == syscall.SIGSTOP {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	})
	e.T.Cleanup(release)
	if signal != syscall.SIGSTOP {
		Eventually(e.T, func(c *assert.CollectT) { require.ErrorIs(c, syscall.Kill(pid, 0), syscall.ESRCH) })
	}
	return release
}

// Stop holds processes until resume is called, or the test ends. resume waits until they are ready. The test must
// run alone.
func (e *Env) Stop(signal syscall.Signal, processes ...string) (resume func()) {
	e.T.Helper()
	var releases []func()
	for _, process := range processes {
		releases = append(releases, e.Hold(signal, process))
	}
	resume = sync.OnceFunc(func() {
		for _, release := range releases {
			release()
		}
		e.AwaitServices()
	})
	e.T.Cleanup(resume)
	return resume
}

// Restart is Stop, resumed at once.
func (e *Env) Restart(signal syscall.Signal, processes ...string) {
	e.T.Helper()
	e.Stop(signal, processes...)()
}

// AwaitServices waits until the API server and every replica are ready, unless they are being kept down.
func (e *Env) AwaitServices() {
	e.T.Helper()
	if _, err := os.Stat(e.Dir.Hold("kube-apiserver")); err != nil {
		Eventually(e.T, func(c *assert.CollectT) {
			require.NoError(c, e.Client.List(context.Background(), &agonesv1.FleetList{}, client.Limit(1)))
		})
	}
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
