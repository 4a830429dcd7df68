package sessions

import (
	"context"
	"errors"
	"sync"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
)

// maxUnsent bounds the messages waiting for one sidecar. One that falls further behind connects again.
const maxUnsent = 1024

var errTooSlow = errors.New("the sidecar is not reading its session")

// outbox lets the holder send without waiting for the network.
type outbox struct {
	end  context.CancelCauseFunc
	wake follow.Signal

	mu     sync.Mutex
	unsent []*healthv1.ConnectResponse
	closed bool
}

func (o *outbox) Send(message *healthv1.ConnectResponse) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// After one message is dropped no later one may go, or the sidecar would take a refused call for settled.
	if o.closed = o.closed || len(o.unsent) == maxUnsent; o.closed {
		o.end(errTooSlow)
		return
	}
	o.unsent = append(o.unsent, message)
	o.wake.Raise()
}

func (o *outbox) Close(cause error) { o.end(cause) }

func (o *outbox) take() []*healthv1.ConnectResponse {
	o.mu.Lock()
	defer o.mu.Unlock()
	messages := o.unsent
	o.unsent = nil
	return messages
}
