package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlagsBeatVariables(t *testing.T) {
	env := map[string]string{"LOCAL": "true", "GRPC_PORT": "tcp://10.0.0.1:80", "HTTP_PORT": "2", "HEALTH_PORT": "tcp://10.0.0.2:80", "LOG_LEVEL": "Trace"}
	o, err := parseOptions([]string{"--grpc-port=1", "-f", "gs.yaml", "--feature-gates", "A=true&B=false", "--graceful-termination", "--test=ready"},
		func(name string) string { return env[name] })
	require.NoError(t, err)
	assert.Equal(t, options{address: "localhost", grpcPort: 1, httpPort: 2, local: true, file: "gs.yaml", logLevel: "Trace"}, o)
}

func TestAMistakeAtTheStartNamesItsCause(t *testing.T) {
	for want, args := range map[string][]string{
		"stadion sdk NAME":       {"--kubeconfig=config"},
		"--file needs --local":   {"--file=gs.yaml"},
		"elsewhere, use --local": {},
		"missing.yaml":           {"--local", "--file=missing.yaml"},
		"the log level":          {"--local", "--log-level=loud"},
	} {
		command := exec.Command(program, args...)
		command.Env = []string{}
		output, err := command.CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(output), want)
	}
}

func TestAFileThatIsWrittenOrReplacedIsLoadedAgain(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "gs.yaml")
	write := func(path, name string) {
		text := "apiVersion: agones.dev/v1\nkind: GameServer\nmetadata: {name: " + name + "}\nspec: {counters: {rooms: {count: 1}}}"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	write(path, "first")
	p := launch(t, nil, "--local", "--file", path)
	awaitName := func(name string) {
		require.Eventually(t, func() bool {
			server, err := p.game.GameServer(t.Context())
			return err == nil && server.GetObjectMeta().GetName() == name
		}, time.Minute, 10*time.Millisecond)
	}
	_, err := p.game.AddToCounter(t.Context(), "rooms", 1)
	require.NoError(t, err)

	write(path, "written")
	awaitName("written")
	write(path+".new", "renamed")
	require.NoError(t, os.Rename(path+".new", path))
	awaitName("renamed")
	counter, err := p.game.Counter(t.Context(), "rooms")
	require.NoError(t, err)
	assert.EqualValues(t, 1, counter.GetCount(), "the game's changes are discarded")
}

func TestTestModeExitsWithOneUnlessJustTheExpectedCallsWereMade(t *testing.T) {
	const made = "ready,gameserver,setlabel,setcountcounter"
	for expected, code := range map[string]int{made: 0, made + ",setannotation": 1, "ready,gameserver": 1} {
		p := launch(t, nil, "--test", expected)
		ctx := t.Context()
		require.NoError(t, p.game.Ready(ctx))
		server, err := p.game.GameServer(ctx)
		require.NoError(t, err)
		require.NoError(t, p.game.SetLabel(ctx, "created", strconv.FormatInt(server.GetObjectMeta().GetCreationTimestamp(), 10)))
		require.NoError(t, p.game.SetAnnotation(ctx, "uid", "1234"), "the uid is random, so this does not count")
		_, err = p.game.SetCounter(ctx, "rooms", 2)
		require.NoError(t, err)

		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		_ = p.Wait()
		assert.Equal(t, code, p.ProcessState.ExitCode(), expected)
	}
}

func TestTheTimeoutEndsLocalMode(t *testing.T) {
	t.Parallel()
	assert.NoError(t, launch(t, []string{"LOCAL=true", "TIMEOUT=1"}).Wait())
}
