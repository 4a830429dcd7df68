package sandbox

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"

	"stadion.dev/stadion/internal/clip"
)

const (
	childEnv     = "STADION_WASM_SANDBOX"
	wasmPageSize = 64 << 10
)

// ServeIfChild returns at once, unless this process was started by Load. Then it serves its parent and exits.
func ServeIfChild() {
	if os.Getenv(childEnv) == "" {
		return
	}
	requests, replies := bufio.NewReader(os.Stdin), gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // Extism prints some errors, which must not land among the replies.

	plugin, err := load(requests)
	var output []byte
	for replies.Encode(newReply(output, err)) == nil && err == nil {
		output, err = call(plugin, requests)
	}
	os.Exit(0)
}

func newReply(output []byte, err error) reply {
	if err == nil {
		return reply{Output: output}
	}
	text, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n") // A stack trace follows.
	return reply{Error: "the module failed: " + clip.Text(text, maxErrorBytes)}
}

func load(requests *bufio.Reader) (*extism.Plugin, error) {
	debug.SetMemoryLimit(maxProcessBytes / 2)
	// Elsewhere, this limit does not cover the mappings that Go's heap is made of.
	if runtime.GOOS == "linux" {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxProcessBytes, Max: maxProcessBytes}); err != nil {
			return nil, fmt.Errorf("limit its memory: %w", err)
		}
	}
	var request loadRequest
	if err := gob.NewDecoder(requests).Decode(&request); err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory()
	// The manifest allows no host and no path. Its timeout matters only if the parent has died.
	manifest := extism.Manifest{
		Wasm:    []extism.Wasm{extism.WasmData{Data: request.Module}},
		Config:  request.Config,
		Memory:  &extism.ManifestMemory{MaxPages: maxMemoryBytes / wasmPageSize, MaxVarBytes: 1 << 20},
		Timeout: uint64(2 * CallTimeout.Milliseconds()),
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*LoadTimeout)
	defer cancel()
	config := extism.PluginConfig{EnableWasi: true, ModuleConfig: wazero.NewModuleConfig().WithSysWalltime().WithSysNanotime()}
	return extism.NewPlugin(ctx, manifest, config, nil)
}

func call(plugin *extism.Plugin, requests *bufio.Reader) ([]byte, error) {
	var request callRequest
	if err := gob.NewDecoder(requests).Decode(&request); err != nil {
		return nil, err
	}
	code, output, err := plugin.Call(request.Function, request.Input)
	switch {
	case err != nil:
		return nil, err
	case code != 0:
		return nil, fmt.Errorf("it returned %d", code)
	case len(output) > MaxOutputBytes:
		return nil, fmt.Errorf("its output is over %d bytes", MaxOutputBytes)
	}
	return output, nil
}
