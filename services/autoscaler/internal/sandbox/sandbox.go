// Package sandbox runs users' Extism plug-ins, each in a process of its own. A Wasm runtime bounds a module's linear
// memory and its calls, but not its tables or the work of compiling it. A process can be bounded whole, and killed.
package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// The limits of a plug-in.
const (
	MaxModuleBytes = 32 << 20
	MaxOutputBytes = 1 << 20
	LoadTimeout    = time.Minute
	CallTimeout    = 5 * time.Second

	maxMemoryBytes  = 64 << 20
	maxProcessBytes = 512 << 20
	maxErrorBytes   = 200
)

// The messages between the two processes. The first request is a load, and the others are calls.
type (
	loadRequest struct {
		Module []byte
		Config map[string]string
	}
	callRequest struct {
		Function string
		Input    []byte
	}
	reply struct {
		Output []byte
		Error  string
	}
)

// Plugin is a loaded module, which keeps its memory from call to call. It is not safe for concurrent use.
type Plugin struct {
	process  *exec.Cmd
	kill     func()
	requests io.Writer
	replies  *gob.Decoder
}

// Load starts a process for the module. The running program must call ServeIfChild first thing.
func Load(ctx context.Context, module []byte, config map[string]string) (*Plugin, error) {
	plugin, err := start()
	if err != nil {
		return nil, fmt.Errorf("start a process for the module: %w", err)
	}
	if err := plugin.load(ctx, module, config); err != nil {
		plugin.Close()
		return nil, fmt.Errorf("load the module: %w", err)
	}
	return plugin, nil
}

func start() (*Plugin, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(self)
	process.Env = []string{childEnv + "=1", "GOMAXPROCS=1"}
	requests, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	kill := func() { _ = process.Process.Kill() }
	return &Plugin{process: process, kill: kill, requests: requests, replies: gob.NewDecoder(replies)}, process.Start()
}

func (p *Plugin) load(ctx context.Context, module []byte, config map[string]string) error {
	_, err := p.exchange(ctx, loadRequest{Module: module, Config: config}, LoadTimeout)
	return err
}

// Call runs an export. After an error the module's state is unknown, and it should be closed.
func (p *Plugin) Call(ctx context.Context, function string, input []byte) ([]byte, error) {
	return p.exchange(ctx, callRequest{Function: function, Input: input}, CallTimeout)
}

func (p *Plugin) exchange(ctx context.Context, request any, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.kill)()

	var answer reply
	// An encoder that was kept would keep a buffer of the module's size.
	err := gob.NewEncoder(p.requests).Encode(request)
	if err == nil {
		err = p.replies.Decode(&answer)
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the module ran out of time (the limit is %s)", timeout)
	case err != nil:
		return nil, fmt.Errorf("the module's process died, most likely at its limit of %d MiB", maxProcessBytes>>20)
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	}
	return answer.Output, nil
}

// ResidentMiB is the memory that the process shares with no other. It is 0 where there is no /proc to tell.
func (p *Plugin) ResidentMiB() int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.process.Process.Pid))
	var size, resident, shared int
	_, _ = fmt.Sscan(string(text), &size, &resident, &shared)
	return (resident - shared) * os.Getpagesize() >> 20
}

// Close ends the process.
func (p *Plugin) Close() {
	p.kill()
	_ = p.process.Wait()
}
