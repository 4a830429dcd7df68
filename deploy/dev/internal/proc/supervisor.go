package proc

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"stadion.dev/stadion/internal/devenv"
)

const (
	minRestartDelay = 100 * time.Millisecond
	maxRestartDelay = 2 * time.Second
	// A process that ran for this long was not failing to start.
	steadyRun = 2 * time.Second

	startTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
	tailLines    = 15
)

// Supervisor keeps a group of processes running.
type Supervisor struct {
	reaper *Reaper
	dir    devenv.Dir
	grace  time.Duration

	stop    chan struct{}
	running sync.WaitGroup
	serving atomic.Bool
	// failed receives the first death before Serving.
	failed chan error
}

// NewSupervisor returns a supervisor whose processes get the grace period to stop.
func NewSupervisor(reaper *Reaper, dir devenv.Dir, grace time.Duration) *Supervisor {
	return &Supervisor{reaper: reaper, dir: dir, grace: grace, stop: make(chan struct{}), failed: make(chan error, 1)}
}

// Keep starts a process, and starts it again whenever it dies.
func (s *Supervisor) Keep(name string, spec Spec) error {
	spec.Log = s.dir.Log(name)
	process, err := s.reaper.Start(spec)
	if err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	s.running.Go(func() {
		if spec.PidFile != "" {
			defer os.Remove(spec.PidFile)
		}
		for delay := minRestartDelay; process != nil; delay = min(2*delay, maxRestartDelay) {
			started := time.Now()
			select {
			case <-s.stop:
				process.Stop(s.grace)
				return
			case <-process.Done():
			}
			if time.Since(started) > steadyRun {
				delay = minRestartDelay
			}
			s.reportDeath(name, process.Wait())
			process = s.restart(name, spec, delay)
		}
	})
	return nil
}

func (s *Supervisor) reportDeath(name string, code int) {
	if s.serving.Load() {
		log.Printf("%s exited with code %d and will be started again; see %s", name, code, s.dir.Log(name))
		return
	}
	select {
	case s.failed <- fmt.Errorf("%s exited with code %d. %s", name, code, s.tail(name)):
	default:
	}
}

// restart returns nil if the supervisor is stopped first.
func (s *Supervisor) restart(name string, spec Spec, delay time.Duration) *Process {
	for {
		select {
		case <-s.stop:
			return nil
		case <-time.After(delay):
		}
		if _, err := os.Stat(s.dir.Hold(name)); err == nil {
			delay = minRestartDelay
			continue
		}
		process, err := s.reaper.Start(spec)
		if err == nil {
			return process
		}
		log.Printf("%s cannot be started: %v", name, err)
		delay = maxRestartDelay
	}
}

// Await waits until check passes for the named process. It gives up at once if any process of the group dies.
func (s *Supervisor) Await(ctx context.Context, name string, check func(context.Context) error) error {
	timeout := time.After(startTimeout)
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := check(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-s.failed:
			return err
		case <-timeout:
			return fmt.Errorf("%s is not ready after %s: %w. %s", name, startTimeout, err, s.tail(name))
		case <-time.After(pollInterval):
		}
	}
}

func (s *Supervisor) tail(name string) string {
	return fmt.Sprintf("%s ends:\n%s", s.dir.Log(name), devenv.Tail(s.dir.Log(name), tailLines))
}

// Serving says that start-up is over: from now on a death is only reported.
func (s *Supervisor) Serving() { s.serving.Store(true) }

// Stop stops every process, and waits for them.
func (s *Supervisor) Stop() {
	close(s.stop)
	s.running.Wait()
}
