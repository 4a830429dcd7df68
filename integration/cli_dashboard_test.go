package integration

import (
	"bufio"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/integration/browser"
	"stadion.dev/stadion/integration/testenv"
)

func cliDashboard(env *testenv.Env, args ...string) *browser.Page {
	command := cliCommand(env.T.Context(), env, append([]string{"dashboard", "--address=127.0.0.1:0"}, args...)...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	stdout, err := command.StdoutPipe()
	require.NoError(env.T, err)
	require.NoError(env.T, command.Start())
	env.T.Cleanup(func() {
		_ = command.Wait()
		require.Zero(env.T, command.ProcessState.ExitCode())
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(env.T, err)
	return browser.Open(env.T, strings.TrimSpace(strings.TrimPrefix(line, "Dashboard:")))
}

func TestDashboardFollowsAServerFromItsFleetToItsCrash(t *testing.T) {
	env := testenv.Simulated(t)
	page := cliDashboard(env)
	page.Shows("#fleets", "No fleets yet")
	env.ReadyFleet("arena", 3)
	page.Shows("#fleets", "3 of 3 servers")
	page.Shows(".total.ready strong", "3")

	name := env.Allocate(nil).GetGameServerName()
	page.Shows(".total.allocated strong", "1")
	cliExit(env, name, "42")
	page.Shows("#endings", "Crash")
	page.Click("#failures a")
	page.Shows("#drawer .toolbar", name)
	page.Shows("#drawer .toolbar", "gone")
	page.Shows(".verdict", "while Allocated: the game exited with code 42")
	page.Shows("#drawer dl", cliJSON[cliServer](t, env, "why", name).TraceID)
	require.Empty(t, page.Console())
}

func TestDashboardSaysWhatItMayNotRead(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("arena", 1)
	env.Create(
		env.Object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: viewer},
  rules: [{apiGroups: ["", agones.dev, autoscaling.agones.dev], resources: ["*"], verbs: [list, watch]}]}`),
		env.Object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}, subjects: [{kind: User, name: viewer}]}`))
	page := cliDashboard(env, "--as=viewer")
	page.Shows("#problems", "Cannot read nodes")
	page.Shows("#fleets", "1 of 1 servers")
	page.Shows("#nodes", env.Servers("")[0].Status.NodeName)
	require.Contains(t, cliRun(env, "doctor", "--as=viewer").ok(t), "not checked")
}
