package devenv

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Dir is the directory in which a stadion-dev keeps its files.
type Dir string

// EnvFile is the file that a shell can source.
func (d Dir) EnvFile() string { return filepath.Join(string(d), "env") }

// Kubeconfig is the administrator's.
func (d Dir) Kubeconfig() string { return filepath.Join(string(d), "kubeconfig") }

// Logs is the directory of all logs.
func (d Dir) Logs() string { return filepath.Join(string(d), "logs") }

// Log is the output of a process, such as "health-0" or "etcd".
func (d Dir) Log(process string) string { return filepath.Join(d.Logs(), process+".log") }

// AuditLog is the API server's record of what the services asked of it. It exists only under --audit.
func (d Dir) AuditLog() string { return d.Log("audit") }

// ContainerLog is the output of a container that runs as a process.
func (d Dir) ContainerLog(namespace, pod, container string) string {
	return filepath.Join(d.Logs(), "pods", namespace, pod+"_"+container+".log")
}

// Pids is the directory of the services' pid files.
func (d Dir) Pids() string { return filepath.Join(string(d), "pids") }

// State is a path among the files that only Stadion's own programs read.
func (d Dir) State(parts ...string) string {
	return filepath.Join(string(d), "state", filepath.Join(parts...))
}

// Hold is a file whose existence keeps a process that has died from being started again.
func (d Dir) Hold(process string) string { return d.State("hold", process) }

// ServiceKubeconfig is the kubeconfig of a service, such as "health".
func (d Dir) ServiceKubeconfig(service string) string { return d.State(service, "kubeconfig") }

// TokenDir holds a service's token for each service that it calls.
func (d Dir) TokenDir(service string) string { return d.State(service, "tokens") }

// ContainerPid is the pid file of a container that runs as a process.
func (d Dir) ContainerPid(podUID, container string) string {
	return d.State("pods", podUID, container+".pid")
}

// Pid returns the id of a service's replica, such as "health-0", or of a part of the control plane, such as "etcd".
func (d Dir) Pid(process string) (int, error) {
	pid, err := ReadPid(filepath.Join(d.Pids(), process))
	if errors.Is(err, os.ErrNotExist) {
		return ReadPid(d.State("pids", process))
	}
	return pid, err
}

// ReadPid reads a pid file.
func ReadPid(path string) (int, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(data)))
}

// Tail returns the last lines of a log.
func Tail(path string, lines int) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
