// Package proc runs child processes so that none outlives stadion-dev, however it ends.
package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"stadion.dev/stadion/internal/devenv"
)

// Spec describes a process.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Nil inherits ours.
	Env []string
	Dir string
	// Log is the file to which its output is appended.
	Log string
	// PidFile, if set, is given its id.
	PidFile string
}

// Process is a child, in a process group of its own: a terminal's Ctrl-C does not reach it, and whatever it starts ends
// with it, as in a container.
type Process struct {
	pid      int
	done     chan struct{}
	exitCode int
	// Held while the group is signalled, since its id may be reused once it has ended.
	mu    sync.Mutex
	ended bool
}

// Start starts a process.
func (r *Reaper) Start(spec Spec) (*Process, error) {
	if err := os.MkdirAll(filepath.Dir(spec.Log), 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(spec.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	command := exec.Command(spec.Path, spec.Args...)
	command.Env, command.Dir, command.Stdout, command.Stderr = spec.Env, spec.Dir, log, log
	command.SysProcAttr = childAttributes()
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{pid: command.Process.Pid, done: make(chan struct{})}
	r.track(p.pid)
	if spec.PidFile != "" {
		err = devenv.WriteFile(spec.PidFile, []byte(strconv.Itoa(p.pid)+"\n"))
	}
	go func() {
		command.Wait() //nolint:errcheck // The exit code says all.
		p.end(command.ProcessState)
		r.forget(p.pid)
		close(p.done)
	}()
	if err != nil {
		p.Stop(0)
		return nil, fmt.Errorf("writing the pid file: %w", err)
	}
	return p, nil
}

func (p *Process) end(state *os.ProcessState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	syscall.Kill(-p.pid, syscall.SIGKILL) //nolint:errcheck // Usually the group is empty.
	p.exitCode = state.ExitCode()
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.exitCode = 128 + int(status.Signal())
	}
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit code, which is 128 plus the signal's number for a process that was killed.
func (p *Process) Wait() int {
	<-p.done
	return p.exitCode
}

// Signal signals the process, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		syscall.Kill(p.pid, signal) //nolint:errcheck // It may have just ended.
	}
}

// Stop asks the process to end, kills it after the grace period, and waits for it.
func (p *Process) Stop(grace time.Duration) {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
}
