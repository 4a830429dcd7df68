// Package session is a game server's end of its session with health. It numbers the game's calls, keeps them until
// they are settled, and answers from its own copy of the server while health is away.
//
// Thousands of clients can share a process: an idle one has no timer, and no goroutine but gRPC's and Run's caller.
package session

import (
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

const (
	// queuedAfter is how long a call that must be delivered in any case holds up the game.
	queuedAfter = time.Second
	// verdictPatience is how long a connected holder may take to judge a call before it counts as away.
	verdictPatience = 5 * time.Second
	// storePatience is how long a call waits for what only health can give: the first server, or a write.
	storePatience = 10 * time.Second
)

var (
	errNoServer  = status.Error(codes.Unavailable, "the game server is not known yet: stadion-health has not been reached")
	errNotSent   = status.Error(codes.Unavailable, "stadion-health cannot be reached; the call was not applied")
	errNoAnswer  = status.Error(codes.Unavailable, "stadion-health did not answer in time; read the game server to see whether the call was applied")
	errQueueFull = status.Errorf(codes.ResourceExhausted, "too many changes are waiting to be stored: the limit is %d calls or %d bytes", maxCalls, maxBytes)
)

// Config says how to reach health.
type Config struct {
	// Addresses are host:port, any of which leads to health. There must be at least one.
	Addresses []string
	TLS       *tls.Config
	// Token is asked before each attempt to connect.
	Token func() (string, error)
	// OnUpdate, if set, is told what is new, in order, before any call that the news settles returns. It must not block.
	OnUpdate func(Update)
	Log      *slog.Logger
}

// Update is news from health. Parts that are not new are empty.
type Update struct {
	Server      *healthv1.Server
	Game        *healthv1.Game
	Traceparent string
}

// Client is one server's session. Its methods may be called at any time, also before Run.
type Client struct {
	config Config
	// hurry cuts a back-off short.
	hurry chan struct{}

	mu    sync.Mutex
	queue queue
	// link is nil while health is away.
	link *link
	// progress is closed when anything happens that a caller may be waiting for. It is nil while nobody waits.
	progress chan struct{}
}

// New returns a client that is not yet connected.
func New(config Config) *Client {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	return &Client{config: config, hurry: make(chan struct{}, 1)}
}

// Current returns the server as it will be once the calls made so far are stored. It waits for the first server.
func (c *Client) Current(ctx context.Context) (*healthv1.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.await(ctx, storePatience, c.queue.hasServer) {
		return nil, errNoServer
	}
	return c.queue.current(), nil
}

// Do makes a call. The result holds a refusal, or else the server as the call left it. An error is a gRPC status,
// and means that the call was not judged.
func (c *Client) Do(ctx context.Context, change *healthv1.Change) (lifecycle.Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delivery := deliveryOf(change)
	// Taken before any waiting: an allocation that arrives meanwhile is one that the game had not seen.
	call := &healthv1.Call{Change: change, MadeAt: timestamppb.Now(), SeenAllocations: c.queue.stored.GetLedger().GetAllocations()}

	if delivery == judged && !c.await(ctx, storePatience, c.queue.hasServer) {
		return lifecycle.Result{}, errNoServer
	}
	// While connected, a full queue empties with the next write.
	c.await(ctx, queuedAfter, func() bool { return c.isAway() || c.queue.hasRoom(call) })

	own := c.queue.try(call)
	answerAlone := delivery == checked || delivery == judged && c.isAway()
	if answerAlone && own.Refusal != nil {
		return own, nil
	}
	entry := c.queue.add(call, own)
	if entry == nil {
		return lifecycle.Result{}, errQueueFull
	}
	c.sendSoon()
	if answerAlone {
		return own, nil
	}

	entry.awaited = true
	defer func() { entry.awaited = false }()
	switch delivery {
	case judged:
		return c.awaitVerdict(ctx, entry, own)
	case confirmed:
		return c.awaitWrite(ctx, entry, own)
	default:
		c.await(ctx, queuedAfter, entry.isFinal)
		return entry.result(own), nil
	}
}

func (c *Client) isAway() bool { return c.link == nil || c.link.silent }

// awaitVerdict lets the holder rule, since its copy is the fresher one. If it goes away first, our own copy does.
func (c *Client) awaitVerdict(ctx context.Context, entry *entry, own lifecycle.Result) (lifecycle.Result, error) {
	if !c.await(ctx, verdictPatience, func() bool { return entry.accepted || entry.isFinal() || c.isAway() }) && ctx.Err() == nil {
		// It may have lost the API server. The game's next calls should not each wait as long.
		c.link.silent = true
		c.announce()
	}
	if own.Refusal == nil || entry.refusal != nil {
		return entry.result(own), nil
	}
	if !entry.wasSent() {
		c.queue.remove(entry)
		return own, nil
	}
	// Our copy was too old to show the call's effect, so only the stored server can.
	return c.awaitWrite(ctx, entry, own)
}

// awaitWrite fails unless the call is stored or refused in time. A call that failed is not sent afterwards.
func (c *Client) awaitWrite(ctx context.Context, entry *entry, own lifecycle.Result) (lifecycle.Result, error) {
	if c.await(ctx, storePatience, entry.isFinal) {
		if entry.refusal != nil {
			return entry.result(own), nil
		}
		return lifecycle.Result{Server: c.queue.current(), Changed: true}, nil
	}
	c.queue.remove(entry)
	c.announce()
	if entry.wasSent() {
		return lifecycle.Result{}, errNoAnswer
	}
	return lifecycle.Result{}, errNotSent
}

// Flush waits until every call made so far is settled. Run must still be running.
func (c *Client) Flush(ctx context.Context) error {
	select {
	case c.hurry <- struct{}{}:
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.awaitContext(ctx, func() bool { return len(c.queue.entries) == 0 }) {
		return status.Errorf(codes.Unavailable, "%d calls were not stored", len(c.queue.entries))
	}
	return nil
}

// await reports whether the condition came true in time. It is called with the lock held, and lets go of it meanwhile.
func (c *Client) await(ctx context.Context, patience time.Duration, condition func() bool) bool {
	if condition() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.awaitContext(ctx, condition)
}

func (c *Client) awaitContext(ctx context.Context, condition func() bool) bool {
	for !condition() {
		if ctx.Err() != nil {
			return false
		}
		if c.progress == nil {
			c.progress = make(chan struct{})
		}
		progress := c.progress
		c.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return true
}

// announce wakes the callers in await.
func (c *Client) announce() {
	if c.progress != nil {
		close(c.progress)
		c.progress = nil
	}
}
