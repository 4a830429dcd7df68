package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/metadata"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// steadyAfter is how long a session must last for its end to count as news rather than as one more failure.
	steadyAfter = time.Second
	// greetingPatience is how long a replica may take to send the server before the next one is tried.
	greetingPatience = 20 * time.Second
)

// link is an open session. The client's lock guards it.
type link struct {
	stream healthv1.SessionService_ConnectClient
	// sent is the last call sent on this stream.
	sent     uint64
	caughtUp bool
	sending  bool
	// silent says that the holder has let a call wait too long, and has judged none since.
	silent bool
}

// Run keeps the session open until the context ends.
func (c *Client) Run(ctx context.Context) {
	addresses := c.config.Addresses
	failures := 0
	for turn := rand.IntN(len(addresses)); ; turn++ {
		address := addresses[turn%len(addresses)]
		lasted, err := c.connect(ctx, address)
		if ctx.Err() != nil {
			return
		}
		if lasted >= steadyAfter {
			failures = 0
		}
		c.config.Log.Warn("No session with stadion-health; trying again", "address", address, "error", err)
		// Every address gets its turn before the pause grows.
		longest := backoff(failures / len(addresses))
		failures++
		select {
		case <-time.After(longest/2 + rand.N(longest/2)):
		case <-c.hurry:
			failures = 0
		case <-ctx.Done():
			return
		}
	}
}

// backoff is the longest pause after so many rounds of failed attempts.
func backoff(rounds int) time.Duration { return min(firstBackoff<<min(rounds, 10), maxBackoff) }

// connect holds one session until it ends, and says how long it was open.
func (c *Client) connect(ctx context.Context, address string) (time.Duration, error) {
	token, err := c.config.Token()
	if err != nil {
		return 0, fmt.Errorf("reading the token: %w", err)
	}
	conn, err := dial(address, c.config.TLS)
	if err != nil {
		return 0, err
	}
	defer conn.Close()

	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token))
	defer cancel()
	impatience := time.AfterFunc(greetingPatience, cancel)
	defer impatience.Stop()
	stream, err := healthv1.NewSessionServiceClient(conn).Connect(ctx)
	if err != nil {
		return 0, err
	}

	var opened time.Time
	for {
		response, err := stream.Recv()
		if err != nil && opened.IsZero() {
			return 0, err
		}
		if err != nil {
			c.setLink(nil)
			return time.Since(opened), err
		}
		if opened.IsZero() && response.GetServer() != nil {
			opened = time.Now()
			impatience.Stop()
			c.config.Log.Info("Connected to stadion-health", "address", address)
			c.receive(response, &link{stream: stream})
		} else {
			c.receive(response, nil)
		}
	}
}

func (c *Client) setLink(link *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = link
	c.announce()
}

// receive takes one message, and with the first of a session, its link.
//
// The order matters. Our copy comes first, so that a game that answers an allocation at once is known to have seen
// it. Waiting calls come last, so that whoever reads after a call has returned finds its effect.
func (c *Client) receive(response *healthv1.ConnectResponse, opened *link) {
	update := Update{Game: response.GetGame()}
	c.mu.Lock()
	if server := response.GetServer(); server != nil && c.queue.store(server, time.Now()) {
		update.Server, update.Traceparent = server, response.GetTraceparent()
	}
	if opened != nil {
		c.link = opened
		c.sendSoon()
	}
	c.mu.Unlock()

	if c.config.OnUpdate != nil && update != (Update{}) {
		c.config.OnUpdate(update)
	}

	c.mu.Lock()
	overruled := c.queue.settle(response.GetVerdicts(), response.GetSettled())
	if c.link != nil && (len(response.GetVerdicts()) > 0 || response.GetSettled() > 0) {
		c.link.silent = false
		c.sendSoon()
	}
	c.announce()
	c.mu.Unlock()
	for _, entry := range overruled {
		c.config.Log.Warn("A call that had been answered was refused afterwards", "reason", entry.refusal.GetMessage())
	}
}

// sendSoon sends whatever this session has not carried yet. It is called with the lock held. Sending can block on
// flow control, so it has a goroutine of its own, but only for as long as there is something to send.
func (c *Client) sendSoon() {
	if link := c.link; link != nil && !link.sending && (!link.caughtUp || c.queue.hasUnsent()) {
		link.sending = true
		go c.send(link)
	}
}

func (c *Client) send(link *link) {
	for request := c.nextRequest(link); request != nil; request = c.nextRequest(link) {
		if link.stream.Send(request) != nil {
			return // Recv reports why.
		}
	}
}

func (c *Client) nextRequest(link *link) *healthv1.ConnectRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != link {
		return nil
	}
	count := len(c.queue.entries)
	if link.caughtUp {
		count = c.queue.due()
	}
	request := &healthv1.ConnectRequest{Calls: c.queue.after(link.sent, count), CaughtUp: !link.caughtUp}
	link.sent, link.caughtUp = c.queue.sequence, true
	if len(request.GetCalls()) == 0 && !request.GetCaughtUp() {
		link.sending = false
		return nil
	}
	return request
}
