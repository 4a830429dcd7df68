// Package testenv gives the integration tests real clusters: bin/stadion-dev, which `make build` makes, and Redis.
package testenv

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/internal/devenv"
)

// Root is the checkout, in or below which the tests run.
var Root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			break
		}
	}
	return dir
}

// Bin returns the path of a program that `make build` made, or of its namesake in STADION_BIN.
func Bin(program string) string {
	return filepath.Join(cmp.Or(os.Getenv("STADION_BIN"), filepath.Join(Root, "bin")), program)
}

// Long reports whether slow tests, and full sizes, were asked for.
func Long() bool { return os.Getenv("STADION_LONG") != "" }

// Cluster is a running stadion-dev.
type Cluster struct {
	devenv.Env
	Dir devenv.Dir
	// Config and Client are the administrator's. The client has no cache.
	Config *rest.Config
	Client client.WithWatch
	// Redis is nil unless this is the shared simulated cluster.
	Redis *Redis

	process *process
}

// NarrowRange is a port range of both shared clusters that holds the ports 6000 to 6009.
const NarrowRange = "narrow"

var (
	shared     []*Cluster
	sharedLock sync.Mutex

	processCluster   = sync.OnceValues(func() (*Cluster, error) { return startShared(nil, "--image=sh=sh") })
	simulatedCluster = sync.OnceValues(func() (*Cluster, error) {
		redis, err := startRedis()
		if err != nil {
			return nil, err
		}
		return startShared(redis, "--nodes=simulated", "--allocators=3", "--redis="+redis.Address)
	})
)

func startShared(redis *Redis, args ...string) (*Cluster, error) {
	c, err := start(nil, append(args, "--service-flag=health=--port-range="+NarrowRange+"=6000-6009")...)
	c.Redis = redis
	sharedLock.Lock()
	defer sharedLock.Unlock()
	shared = append(shared, c)
	return c, err
}

// Main runs the tests, and stops the shared clusters. An auditor's fault fails the run.
func Main(m *testing.M, auditors ...Auditor) {
	runAudit.auditors = auditors
	ctrllog.SetLogger(logr.Discard())
	// The tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	code := m.Run()
	for _, c := range shared {
		c.stop(code != 0)
	}
	os.Exit(runAudit.report(code))
}

// Process runs the test in parallel, in a new namespace of the shared cluster whose Pods are real processes.
// The image sh is the shell.
func Process(t *testing.T) *Env {
	t.Parallel()
	return ProcessAlone(t)
}

// Simulated runs the test in parallel, in a new namespace of the shared cluster that has 64 simulated nodes, three
// allocators and Redis.
func Simulated(t *testing.T) *Env {
	t.Parallel()
	return SimulatedAlone(t)
}

// ProcessAlone is Process for a test that stops services. Go runs no other test beside one that is not parallel.
func ProcessAlone(t *testing.T) *Env { return join(t, processCluster) }

// SimulatedAlone is Simulated for a test that stops services, or loads the machine.
func SimulatedAlone(t *testing.T) *Env { return join(t, simulatedCluster) }

func join(t *testing.T, cluster func() (*Cluster, error)) *Env {
	c, err := cluster()
	require.NoError(t, err)
	return c.For(t)
}

// Private starts a cluster for this test alone, with further environment variables and flags of stadion-dev.
func Private(t *testing.T, env []string, args ...string) *Env {
	c, err := start(env, args...)
	t.Cleanup(func() { c.stop(t.Failed()) })
	require.NoError(t, err)
	return c.For(t)
}

// start returns a cluster that can be stopped, even with an error.
func start(env []string, args ...string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "stadion-test-")
	c := &Cluster{Dir: devenv.Dir(dir)}
	if err != nil {
		return c, err
	}
	if len(runAudit.auditors) > 0 {
		args = append(args, "--audit")
	}
	command := exec.Command(Bin("stadion-dev"), append([]string{"--dir", dir}, args...)...)
	command.Env = append(os.Environ(), env...)
	if c.process, err = startProcess(command); err != nil {
		return c, fmt.Errorf("%w; run `make build` first", err)
	}
	err = c.process.await(func() (err error) {
		c.Env, err = c.Dir.Read()
		return err
	})
	if err != nil {
		return c, err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return c, err
	}
	c.Config.QPS = -1
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: api.Scheme})
	return c, err
}

func (c *Cluster) stop(keepLogs bool) {
	if c.Client != nil && runAudit.inspect(c) {
		keepLogs = true
	}
	c.process.stop()
	if c.Redis != nil {
		c.Redis.Stop()
	}
	if keepLogs {
		fmt.Fprintln(os.Stderr, "The cluster's logs are in", c.Dir.Logs())
		_ = os.RemoveAll(c.Dir.State())
	} else {
		_ = os.RemoveAll(string(c.Dir))
	}
}

// process is a program that a test started.
type process struct {
	command *exec.Cmd
	output  *os.File
	exited  chan struct{}
}

func startProcess(command *exec.Cmd) (*process, error) {
	output, err := os.CreateTemp("", "stadion-test-output-")
	if err != nil {
		return nil, err
	}
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, dieWithParent()
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, os.Remove(output.Name()))
	}
	p := &process{command: command, output: output, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	return p, nil
}

// await returns once the process serves, or with its output if it does not.
func (p *process) await(serves func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for err := serves(); err != nil; err = serves() {
		select {
		case <-time.After(pollInterval):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		return fmt.Errorf("%s does not serve: %w\n%s", p.command.Path, err, devenv.Tail(p.output.Name(), 40))
	}
	return nil
}

func (p *process) stop() {
	if p == nil {
		return
	}
	_ = p.command.Process.Signal(syscall.SIGTERM)
	_ = p.command.Process.Signal(syscall.SIGCONT)
	<-p.exited
	_ = p.output.Close()
	_ = os.Remove(p.output.Name())
}
