package integration

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/integration/testenv"
)

type cliResult struct {
	stdout, stderr string
	code           int
}

// cliCommand prepares bin/stadion to run on the test's cluster and namespace.
func cliCommand(ctx context.Context, env *testenv.Env, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, testenv.Bin("stadion"), append(args, "--namespace", env.Namespace)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+env.Kubeconfig)
	return command
}

func cliFinish(command *exec.Cmd) cliResult {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		stderr.WriteString(err.Error())
	}
	return cliResult{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func cliRun(env *testenv.Env, args ...string) cliResult {
	ctx, cancel := context.WithTimeout(env.T.Context(), testenv.Patience)
	defer cancel()
	return cliFinish(cliCommand(ctx, env, args...))
}

// ok returns the output of a command that must have succeeded.
func (r cliResult) ok(t require.TestingT) string {
	require.Zero(t, r.code, r.stdout+r.stderr)
	return r.stdout
}

func (r cliResult) failed(t require.TestingT, code int, text string) {
	require.Equal(t, code, r.code, r.stdout+r.stderr)
	require.Contains(t, r.stderr, text)
}

func cliJSON[T any](t require.TestingT, env *testenv.Env, args ...string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(cliRun(env, append(args, "-o", "json")...).ok(t)), &value))
	return value
}

// cliServer and cliFleet are parts of the CLI's JSON, spelt out again here because scripts depend on them.
type cliServer struct {
	Name, State, Cause, Verdict, TraceID string
	Gone                                 bool
	Steps                                []struct{ State, Cause string }
}

type cliFleet struct {
	Name, Status, Verdict  string
	Desired, Revision, Old int
	Counts                 struct{ Ready, Allocated int }
}
