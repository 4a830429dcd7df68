package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"stadion.dev/stadion/internal/devenv"
)

// claim takes dir for this process, and clears it of what an earlier run left. Nothing else in it is touched.
func claim(dir devenv.Dir) (release func(), err error) {
	own := []string{dir.EnvFile(), dir.Kubeconfig(), dir.Pids(), dir.Logs(), dir.State()}
	lockPath := filepath.Join(string(dir), "stadion-dev.lock")
	if _, err := os.Stat(lockPath); err != nil {
		for _, path := range own {
			if _, err := os.Lstat(path); err == nil {
				return nil, fmt.Errorf("%s was not made by stadion-dev, and would be replaced: choose another --dir", path)
			}
		}
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(lockPath, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("another stadion-dev is running in %s: stop it, or choose another --dir", dir)
	}
	for _, path := range own {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err = errors.Join(err, os.Mkdir(dir.Logs(), 0o700)); err != nil {
		lock.Close()
		return nil, err
	}
	return func() {
		// The logs stay.
		for _, path := range []string{dir.EnvFile(), dir.Kubeconfig(), dir.Pids(), dir.State()} {
			os.RemoveAll(path)
		}
		lock.Close()
	}, nil
}
