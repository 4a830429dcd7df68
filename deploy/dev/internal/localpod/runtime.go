// Package localpod runs a Pod's containers as processes of this machine. They share its network, so each Pod is given
// its own SDK ports, and its game is told to listen on its host ports.
package localpod

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/deploy/dev/internal/plane"
	"stadion.dev/stadion/deploy/dev/internal/proc"
	"stadion.dev/stadion/internal/devenv"
)

// Runtime is a kubelet.Runtime.
type Runtime struct {
	Images Images
	Dir    devenv.Dir
	Plane  *plane.Plane
	Reaper *proc.Reaper

	unknownImages sync.Map
}

// NewSandbox implements kubelet.Runtime.
func (r *Runtime) NewSandbox(pod *corev1.Pod) kubelet.Sandbox {
	return &sandbox{Runtime: r, pod: pod, home: r.Dir.State("pods", string(pod.UID))}
}

type sandbox struct {
	*Runtime
	pod  *corev1.Pod
	home string

	mu    sync.Mutex
	ports loopback.Pool
	// local is nil until the sandbox is prepared.
	local *localizer
}

func (s *sandbox) Update(*corev1.Pod) {}

func (s *sandbox) Close() {
	s.ports.Close()
	os.RemoveAll(s.home)
}

// prepare reserves the SDK's ports and writes the projected tokens, once.
func (s *sandbox) prepare(ctx context.Context) (*localizer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.local != nil {
		return s.local, nil
	}
	local := &localizer{pod: s.pod, volumes: map[string]string{}}
	for _, volume := range s.pod.Spec.Volumes {
		path := filepath.Join(s.home, "volumes", volume.Name)
		if audience, file := kubelet.TokenAudience(volume); audience != "" {
			token, err := s.Plane.PodToken(ctx, s.pod, audience)
			if err != nil {
				return nil, err
			}
			if err := devenv.WriteFile(filepath.Join(path, file), []byte(token)); err != nil {
				return nil, err
			}
		} else if volume.EmptyDir == nil {
			continue
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		local.volumes[volume.Name] = path
	}
	local.grpcPort, local.httpPort = s.ports.Take(0).String(), s.ports.Take(0).String()
	if err := s.ports.Err(); err != nil {
		return nil, err
	}
	s.local = local
	return local, nil
}

func (s *sandbox) Start(ctx context.Context, container *corev1.Container, _ int) (kubelet.Container, error) {
	program, err := s.Images.program(container)
	if err != nil {
		if _, told := s.unknownImages.LoadOrStore(container.Image, true); !told {
			log.Printf("Pod %s/%s waits: %v", s.pod.Namespace, s.pod.Name, err)
		}
		return nil, err
	}
	local, err := s.prepare(ctx)
	if err != nil {
		return nil, err
	}
	env, err := environment(ctx, s.Plane.Client, s.pod, container)
	if err != nil {
		return nil, &kubelet.WaitingError{Reason: "CreateContainerConfigError", Message: err.Error()}
	}
	env = local.env(container, env)
	spec := proc.Spec{
		Path: program,
		// The program replaces the command's first word.
		Args:    local.args(container, expandAll(slices.Concat(container.Command[min(1, len(container.Command)):], container.Args), env)),
		Env:     withInherited(container, env),
		Log:     s.Dir.ContainerLog(s.pod.Namespace, s.pod.Name, container.Name),
		PidFile: s.Dir.ContainerPid(string(s.pod.UID), container.Name),
	}
	process, err := s.Reaper.Start(spec)
	if err != nil {
		return nil, &kubelet.WaitingError{Reason: "RunContainerError", Message: err.Error()}
	}
	if hook := postStartArgs(container); hook != nil {
		spec.Args, spec.PidFile = local.args(container, hook), ""
		if err := s.runHook(ctx, spec, process); err != nil {
			process.Stop(0)
			return nil, &kubelet.WaitingError{Reason: "PostStartHookError", Message: err.Error()}
		}
	}
	return running{process}, nil
}

// postStartArgs returns the arguments of a hook that runs the container's own program. There is no image in which to
// find any other.
func postStartArgs(container *corev1.Container) []string {
	if container.Lifecycle == nil || container.Lifecycle.PostStart == nil || container.Lifecycle.PostStart.Exec == nil {
		return nil
	}
	hook := container.Lifecycle.PostStart.Exec.Command
	if len(hook) == 0 || len(container.Command) == 0 || hook[0] != container.Command[0] {
		return nil
	}
	return hook[1:]
}

func (s *sandbox) runHook(ctx context.Context, spec proc.Spec, container *proc.Process) error {
	hook, err := s.Reaper.Start(spec)
	if err != nil {
		return err
	}
	defer hook.Stop(0)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-container.Done():
		return fmt.Errorf("the container exited with code %d during its postStart hook; see %s", container.Wait(), spec.Log)
	case <-hook.Done():
	}
	if code := hook.Wait(); code != 0 {
		return fmt.Errorf("the postStart hook exited with code %d; see %s", code, spec.Log)
	}
	return nil
}

type running struct{ process *proc.Process }

func (r running) Terminate()         { r.process.Signal(syscall.SIGTERM) }
func (r running) Kill()              { r.process.Signal(syscall.SIGKILL) }
func (r running) Wait() kubelet.Exit { return kubelet.Exit{Code: r.process.Wait()} }
