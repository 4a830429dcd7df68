package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"
)

const (
	awaitPatience = time.Minute
	awaitInterval = 5 * time.Millisecond
)

// await returns once both SDK ports listen. As the sidecar's postStart hook it holds the game's container back until
// then, and does so sooner than a startup probe, which the kubelet tries once a second at best.
func await(ctx context.Context, o options) error {
	ctx, cancel := context.WithTimeout(ctx, awaitPatience)
	defer cancel()
	host := o.address
	if host == "localhost" {
		host = "127.0.0.1"
	}
	for _, port := range []int{o.grpcPort, o.httpPort} {
		if err := awaitPort(ctx, net.JoinHostPort(host, strconv.Itoa(port))); err != nil {
			return err
		}
	}
	return nil
}

func awaitPort(ctx context.Context, address string) error {
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(awaitInterval):
		case <-ctx.Done():
			return fmt.Errorf("the sidecar does not listen on %s; its log says why", address)
		}
	}
}
