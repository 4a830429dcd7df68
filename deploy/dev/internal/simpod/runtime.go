// Package simpod simulates a Pod's containers with goroutines. The sidecar is the real session client, and the game
// does what the Pod's annotations say.
package simpod

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	"stadion.dev/stadion/deploy/dev/internal/plane"
)

const killedCode = 137

// Runtime is a kubelet.Runtime.
type Runtime struct {
	ctx   context.Context
	plane *plane.Plane
	// trust has a TLS configuration for each CA, which all sessions share.
	trust sync.Map
	peer  func() (*peer, error)
}

// New returns a runtime that works until ctx ends.
func New(ctx context.Context, p *plane.Plane) *Runtime {
	return &Runtime{ctx: ctx, plane: p, peer: sync.OnceValues(func() (*peer, error) { return newPeer(ctx, p.Admin) })}
}

// NewSandbox implements kubelet.Runtime.
func (r *Runtime) NewSandbox(pod *corev1.Pod) kubelet.Sandbox {
	return &sandbox{Runtime: r, pod: pod, annotations: pod.Annotations, changed: make(chan struct{}, 1)}
}

// sdk is how a game changes its server's state.
type sdk interface {
	Ready(ctx context.Context)
	Shutdown(ctx context.Context)
}

type sandbox struct {
	*Runtime
	pod *corev1.Pod
	// changed wakes the game.
	changed chan struct{}

	mu          sync.Mutex
	annotations map[string]string
	sdk         sdk
	// matches counts the times that the server has become Allocated.
	matches   int
	allocated bool
}

func (s *sandbox) Update(pod *corev1.Pod) { s.change(func() { s.annotations = pod.Annotations }) }

// sawState is told each state of the server.
func (s *sandbox) sawState(state string) {
	s.change(func() {
		if state == names.Allocated && !s.allocated {
			s.matches++
		}
		s.allocated = state == names.Allocated
	})
}

func (s *sandbox) change(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *sandbox) Close() {
	if through, ok := s.sdk.(*peerSDK); ok {
		through.close()
	}
}

func (s *sandbox) Start(ctx context.Context, container *corev1.Container, run int) (kubelet.Container, error) {
	isInit := slices.ContainsFunc(s.pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name })
	switch {
	case kubelet.IsSidecar(container):
		return s.startSidecar(container)
	case container.Name == s.gameContainer():
		return s.startGame(ctx, run)
	case isInit && container.RestartPolicy == nil:
		return s.simulate(func(_, _ context.Context) kubelet.Exit { return kubelet.Exit{} }), nil
	}
	return s.simulate(func(terminated, _ context.Context) kubelet.Exit {
		<-terminated.Done()
		return kubelet.Exit{}
	}), nil
}

func (s *sandbox) gameContainer() string {
	if name := s.pod.Annotations[names.ContainerAnnotation]; name != "" {
		return name
	}
	return s.pod.Spec.Containers[0].Name
}

// program is a simulated container's life. Its contexts end at SIGTERM and at SIGKILL.
type program func(terminated, killed context.Context) kubelet.Exit

type simulated struct {
	terminate, kill context.CancelFunc
	exit            chan kubelet.Exit
}

func (s *sandbox) simulate(run program) kubelet.Container {
	killed, kill := context.WithCancel(s.ctx)
	terminated, terminate := context.WithCancel(killed)
	c := &simulated{terminate: terminate, kill: kill, exit: make(chan kubelet.Exit, 1)}
	go func() {
		defer kill()
		exit := run(terminated, killed)
		if killed.Err() != nil {
			exit = kubelet.Exit{Code: killedCode}
		}
		c.exit <- exit
	}()
	return c
}

func (c *simulated) Terminate()         { c.terminate() }
func (c *simulated) Kill()              { c.kill() }
func (c *simulated) Wait() kubelet.Exit { return <-c.exit }

// after is time.After, with no timer for never.
func after(duration time.Duration) <-chan time.Time {
	if duration == never {
		return nil
	}
	return time.After(duration)
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-after(duration):
	}
}
