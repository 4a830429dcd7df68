package testenv

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Start starts a cluster with a Redis of its own, for a program that is not a test. stop stops both, and leaves the
// logs if asked to.
func Start(args ...string) (c *Cluster, stop func(keepLogs bool), err error) {
	redis, err := startRedis()
	if err != nil {
		return nil, nil, err
	}
	c, err = start(nil, append(args, "--redis="+redis.Address)...)
	c.Redis = redis
	if err != nil {
		c.stop(true)
		return nil, nil, err
	}
	return c, c.stop, nil
}

// Program is a program that runs in the background.
type Program struct{ process *process }

// Background starts a command, and stops it after the test.
func Background(t *testing.T, command *exec.Cmd) Program {
	p, err := startProcess(command)
	require.NoError(t, err)
	t.Cleanup(p.stop)
	return Program{p}
}

// Await waits until serves passes, and fails with the program's output if it exits first.
func (p Program) Await(t *testing.T, serves func() error) {
	t.Helper()
	require.NoError(t, p.process.await(serves))
}

// Output returns what the program has printed so far.
func (p Program) Output() string {
	data, _ := os.ReadFile(p.process.output.Name())
	return string(data)
}

// Wait returns the program's exit code.
func (p Program) Wait() int {
	<-p.process.exited
	return p.process.command.ProcessState.ExitCode()
}
