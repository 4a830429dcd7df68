package holder

import (
	"errors"

	"google.golang.org/protobuf/proto"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// Why a session is closed from this side.
var (
	ErrGone     = errors.New("the server is gone")
	ErrReplaced = errors.New("a newer session has replaced this one")

	errUnreadable = errors.New("the stored server cannot be read")
)

// Session is the way to a sidecar. Its methods must not block.
type Session interface {
	Send(*healthv1.ConnectResponse)
	Close(error)
}

type attachment struct {
	Session
	held     *Held
	caughtUp bool
	// game is what the sidecar was last told of its game's container.
	game *healthv1.Game
}

// Link is a session's hold on its server.
type Link interface {
	// Submit queues a sidecar's message.
	Submit(*healthv1.ConnectRequest) error
	Detach()
}

// Attach makes this the server's session, in place of any other, and sends it the server.
func (h *Held) Attach(session Session) Link {
	a := &attachment{Session: session, held: h}
	h.mu.Lock()
	if h.session != nil {
		h.session.Close(ErrReplaced)
	}
	h.session = a
	a.game = gameOf(h.registry.world.Observe(h.object))
	session.Send(&healthv1.ConnectResponse{Server: forSidecar(h.server), Game: a.game})
	if h.gone {
		session.Close(ErrGone)
	}
	h.mu.Unlock()
	return a
}

func (a *attachment) Submit(message *healthv1.ConnectRequest) error {
	requests := make([]*request, 0, len(message.Calls)+1)
	for _, call := range message.Calls {
		requests = append(requests, &request{input: lifecycle.SDKCall{Call: call}, session: a, bytes: proto.Size(call)})
	}
	if message.CaughtUp {
		requests = append(requests, &request{session: a})
	}
	if len(requests) == 0 {
		return nil
	}
	return a.held.enqueue(requests...)
}

// Detach leaves the session's queued calls to be stored all the same: the game may have been told that they were.
func (a *attachment) Detach() {
	h := a.held
	h.mu.Lock()
	if h.session == a {
		h.session = nil
	}
	h.mu.Unlock()
	h.registry.listener.Touched(h)
}

// PodChanged tells the sidecar of its game's container, or ends a session that has outlived its Pod.
func (h *Held) PodChanged() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.session == nil {
		return
	}
	observe := h.registry.world.Observe(h.object)
	if observe.Pod == nil {
		h.session.Close(ErrGone)
	} else if game := gameOf(observe); game.StartedAt.GetSeconds() != h.session.game.StartedAt.GetSeconds() {
		h.session.game = game
		h.session.Send(&healthv1.ConnectResponse{Game: game})
	}
}

// tellAccepted sends the verdicts that need not wait for the write.
func (h *Held) tellAccepted(members []*request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var verdicts []*healthv1.Verdict
	for _, r := range members {
		call, isCall := r.input.(lifecycle.SDKCall)
		if isCall && r.session == h.session && !r.told && r.result.Refusal == nil && !r.result.Urgent {
			r.told = true
			verdicts = append(verdicts, &healthv1.Verdict{Sequence: call.Call.GetSequence()})
		}
	}
	if len(verdicts) > 0 {
		h.session.Send(&healthv1.ConnectResponse{Verdicts: verdicts})
	}
}

// tellSettled completes a message with the outcome of the session's own calls, and sends it. It reports whether the
// session has just caught up. The lock must be held.
func (a *attachment) tellSettled(message *healthv1.ConnectResponse, members []*request) (caughtUp bool) {
	for _, r := range members {
		if r.session != a {
			continue
		}
		call, isCall := r.input.(lifecycle.SDKCall)
		if !isCall {
			a.caughtUp, caughtUp = true, true
			continue
		}
		message.Settled = call.Call.GetSequence()
		if !r.told || r.result.Refusal != nil {
			message.Verdicts = append(message.Verdicts, &healthv1.Verdict{Sequence: message.Settled, Refusal: r.result.Refusal})
		}
	}
	if message.Server != nil || message.Settled != 0 {
		a.Send(message)
	}
	return caughtUp
}
