package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/session/sessiontest"
	"stadion.dev/stadion/sdk"
)

// program is the sidecar itself. The test binary could not stand in for it: it links far more.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stadion-sidecar")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "stadion-sidecar")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

type process struct {
	*exec.Cmd
	GRPC, HTTP string
	game       *sdk.Client
}

// launch starts a sidecar on free ports, and waits until it listens.
func launch(t testing.TB, env []string, args ...string) process {
	p := process{Cmd: exec.Command(program, append(args, "--grpc-port=0", "--http-port=0")...)}
	p.Env = append([]string{}, env...)
	log, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(func() { _, _ = p.Process.Kill(), p.Wait() })

	for lines := bufio.NewScanner(log); p.GRPC == ""; {
		require.True(t, lines.Scan(), "the sidecar ended without listening")
		require.NoError(t, json.Unmarshal(lines.Bytes(), &p), lines.Text())
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // It ends with the process.
	p.game, err = sdk.Dial(p.GRPC)
	require.NoError(t, err)
	t.Cleanup(func() { p.game.Close() })
	return p
}

func launchInPod(t testing.TB, holder *sessiontest.Holder, env ...string) process {
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("token\n"), 0o600))
	return launch(t, append(env,
		names.HealthAddressesEnv+"="+holder.Address, names.HealthCAEnv+"="+string(holder.CA), names.TokenFileEnv+"="+token))
}
