package integration

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

// devRun is stadion-dev as `make run` starts it, but in a working directory and a home of the test's own.
type devRun struct {
	testenv.Program
	command *exec.Cmd
}

func devCommand(home, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = home
	command.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "KUBECONFIG=")
	return command
}

func startDevRun(t *testing.T, home string, args ...string) devRun {
	command := devCommand(home, testenv.Bin("stadion-dev"), args...)
	run := devRun{Program: testenv.Background(t, command), command: command}
	run.Await(t, func() error {
		if !strings.Contains(run.Output(), "gameserverallocation") {
			return errors.New("it has not said how to allocate")
		}
		return nil
	})
	return run
}

// devProcesses returns the ids of the living processes below root, or, with no root, of all.
func devProcesses(t require.TestingT, root int) (found []int) {
	table, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=").Output()
	require.NoError(t, err)
	parents := map[int]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); !strings.HasPrefix(fields[2], "Z") {
			pid, _ := strconv.Atoi(fields[0])
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	for pid, ancestor := range parents {
		for ancestor != root && ancestor != 0 {
			ancestor = parents[ancestor]
		}
		if ancestor == root {
			found = append(found, pid)
		}
	}
	return found
}

func (r devRun) stopAndExpectNoProcess(t *testing.T, signal syscall.Signal) {
	started := devProcesses(t, r.command.Process.Pid)
	require.Greater(t, len(started), 10, "the control plane, the services, sidecars and games")
	require.NoError(t, r.command.Process.Signal(signal))
	if code := r.Wait(); signal != syscall.SIGKILL {
		require.Zero(t, code, r.Output())
	}
	testenv.Eventually(t, func(c *assert.CollectT) {
		living := devProcesses(c, 0)
		for _, pid := range started {
			require.NotContains(c, living, pid)
		}
		require.NoFileExists(c, devenv.Dir(filepath.Join(r.command.Dir, ".run")).EnvFile())
	})
}

func devDefaultNamespace(t *testing.T, home string) *testenv.Env {
	config, err := clientcmd.BuildConfigFromFlags("", devenv.Dir(filepath.Join(home, ".run")).Kubeconfig())
	require.NoError(t, err)
	config.QPS = -1
	admin, err := client.NewWithWatch(config, client.Options{Scheme: api.Scheme})
	require.NoError(t, err)
	return &testenv.Env{Cluster: &testenv.Cluster{Client: admin}, T: t, Namespace: "default"}
}

func TestMakeRunServesAMatchAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	example := filepath.Join(testenv.Root, "deploy", "examples", "fleet.yaml")

	// A first run is killed while a game has children of its own, and leaves its files behind.
	wrapper := filepath.Join(home, "game.sh")
	require.NoError(t, os.WriteFile(wrapper, []byte("#!/bin/sh\n"+devenv.Quote(testenv.Bin("example-game"))+" &\nwait\n"), 0o700))
	startDevRun(t, home, "--apply", example, "--image", "example-game=game.sh").stopAndExpectNoProcess(t, syscall.SIGKILL)

	run := startDevRun(t, home, "--apply", example)
	env := devDefaultNamespace(t, home)
	second, err := devCommand(home, testenv.Bin("stadion-dev")).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(second), "another stadion-dev is running")

	printed := func(pattern string) []byte {
		line := regexp.MustCompile(`(?m)^  (` + pattern + `)$`).FindStringSubmatch(run.Output())
		require.NotNil(t, line, run.Output())
		output, err := devCommand(home, "sh", "-c", line[1]).Output()
		require.NoError(t, err, "%s: %s", line[1], output)
		return output
	}
	var reply struct {
		GameServerName, Address string
		Ports                   []struct{ Port int32 }
	}
	require.NoError(t, json.Unmarshal(printed("curl .*"), &reply))
	require.NotEmpty(t, reply.Ports)
	require.Equal(t, "ACK: hello", env.SayTo(reply.Address, reply.Ports[0].Port, "hello"))
	server := testenv.GameServer(reply.GameServerName)
	env.Get(server)
	require.Equal(t, names.Allocated, server.Status.State)
	env.AwaitServers(2, names.Ready)

	env.Say(server, "EXIT")
	env.AwaitGone(server)
	env.AwaitServers(2, "")
	env.AwaitServers(2, names.Ready)

	output := printed(".*stadion'? allocate --fleet example")
	require.Contains(t, string(output), env.AwaitServers(1, names.Allocated)[0].Name)

	run.stopAndExpectNoProcess(t, syscall.SIGINT)
}

func TestStadionDevRefusesBadInputBeforeStartingAnything(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "bad.yaml"), []byte("apiVersion: v1\nkind: Pod\n---\nkind: [\n"), 0o600))
	require.NoError(t, os.MkdirAll(filepath.Join(home, "mine", "logs"), 0o700))
	for args, want := range map[string]string{
		"--nodes=real":           `--nodes: "real" is not`,
		"--allocators=0":         "--allocators: 0 is not",
		"--redis=localhost":      "is not HOST:PORT",
		"--image=game":           "is not IMAGE=PATH",
		"--image=game=./missing": "--image game:",
		"--apply=bad.yaml":       "bad.yaml, document 2",
		"--apply=missing.yaml":   "missing.yaml",
		"fleet.yaml":             "a manifest goes after --apply",
		"--dir=mine":             "was not made by stadion-dev",
	} {
		output, err := devCommand(home, testenv.Bin("stadion-dev"), args).CombinedOutput()
		assert.Error(t, err, args)
		assert.Contains(t, string(output), want)
	}
	assert.NoDirExists(t, filepath.Join(home, ".run"))
	assert.DirExists(t, filepath.Join(home, "mine", "logs"))
}
