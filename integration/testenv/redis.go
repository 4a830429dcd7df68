package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Redis is a real redis-server on loopback, which stores nothing on disk.
type Redis struct {
	Address string
	process *process
}

// RedisProgram returns the redis-server on the PATH, or else the one that `make test` installed.
func RedisProgram() string {
	if path, err := exec.LookPath("redis-server"); err == nil {
		return path
	}
	return filepath.Join(Root, ".tools", "redis", "bin", "redis-server")
}

// StartRedis runs a Redis until the test ends.
func StartRedis(t *testing.T) *Redis {
	r, err := startRedis()
	require.NoError(t, err)
	t.Cleanup(r.Stop)
	return r
}

func startRedis() (*Redis, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	r := &Redis{Address: address}
	return r, r.Start()
}

// Start starts a stopped Redis again, empty.
func (r *Redis) Start() (err error) {
	host, port, _ := net.SplitHostPort(r.Address)
	r.process, err = startProcess(exec.Command(RedisProgram(), "--bind", host, "--port", port, "--save", "", "--dir", os.TempDir()))
	if err != nil {
		return fmt.Errorf("%w; `make test` installs Redis", err)
	}
	return r.process.await(func() error {
		conn, err := net.Dial("tcp", r.Address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// Stop may be called on a Redis that is stopped.
func (r *Redis) Stop() {
	r.process.stop()
	r.process = nil
}

// Signal sends a signal, such as SIGSTOP, to a running Redis.
func (r *Redis) Signal(signal os.Signal) error { return r.process.command.Process.Signal(signal) }

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t *testing.T) string {
	address, err := freeAddress()
	require.NoError(t, err)
	return address
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
