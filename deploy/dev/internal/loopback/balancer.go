package loopback

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const probeTimeout = time.Second

// Backend is a replica behind a balancer.
type Backend struct {
	Address  string
	ReadyURL string
}

// Balance does what a Service does: until ctx ends, it joins each connection to the returned port with a backend that
// is ready.
func Balance(ctx context.Context, backends []Backend) (port int, err error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return 0, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for ctx.Err() == nil {
			if caller, err := listener.Accept(); err == nil {
				go forward(ctx, caller, backends)
			} else {
				time.Sleep(probeTimeout / 10)
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func forward(ctx context.Context, caller net.Conn, backends []Backend) {
	defer caller.Close()
	backend := dial(ctx, backends)
	if backend == nil {
		return
	}
	go func() {
		io.Copy(backend, caller) //nolint:errcheck // Either end sees the other close.
		backend.Close()
	}()
	io.Copy(caller, backend) //nolint:errcheck // Likewise.
}

// dial prefers a backend that says it is ready, but takes any: on a busy machine all may be slow to say so.
func dial(ctx context.Context, backends []Backend) net.Conn {
	for _, needReady := range []bool{len(backends) > 1, false} {
		for _, i := range rand.Perm(len(backends)) {
			if needReady && Probe(ctx, backends[i].ReadyURL) != nil {
				continue
			}
			if connection, err := net.DialTimeout("tcp", backends[i].Address, probeTimeout); err == nil {
				return connection
			}
		}
	}
	return nil
}

// Probe returns an error unless url answers 200 in time.
func Probe(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s: %s", url, response.Status, body)
	}
	return nil
}
