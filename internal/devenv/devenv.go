package devenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Cluster is a running stadion-dev.
type Cluster struct {
	// Dir is the absolute path of the directory that holds its kubeconfig and env.
	Dir string `json:"dir"`
	PID int    `json:"pid"`
}

// Announce makes the calling process, which keeps its files in dir, the cluster that Find returns, until retract is
// called or the process ends.
func Announce(dir string) (retract func(), err error) {
	self := Cluster{PID: os.Getpid()}
	if self.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	path, err := notePath()
	if err != nil {
		return nil, err
	}
	note, err := json.Marshal(self)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, note, 0o600); err != nil {
		return nil, fmt.Errorf("announcing stadion-dev: %w", err)
	}
	return func() {
		// A later stadion-dev may have announced itself since.
		if current, ok := Find(); ok && current == self {
			os.Remove(path)
		}
	}, nil
}

// Find returns the cluster that was announced last, if it still runs.
func Find() (Cluster, bool) {
	path, err := notePath()
	if err != nil {
		return Cluster{}, false
	}
	var c Cluster
	if note, err := os.ReadFile(path); err != nil || json.Unmarshal(note, &c) != nil || !running(c.PID) {
		return Cluster{}, false
	}
	if _, err := os.Stat(c.Kubeconfig()); err != nil {
		return Cluster{}, false
	}
	return c, true
}

// Kubeconfig is the path of the administrator's kubeconfig.
func (c Cluster) Kubeconfig() string { return Dir(c.Dir).Kubeconfig() }

func notePath() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "stadion", "dev.json"), err
}

func running(pid int) bool {
	if pid <= 0 {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // Nothing depends on it.
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
