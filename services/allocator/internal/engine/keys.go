package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"google.golang.org/grpc/status"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

// pin says where a key has been sent. It is written before health is asked, so the allocation may not have been made.
type pin struct {
	digest string
	pool.Target
	// confirmed is the allocation's number on that server, if it is known to have been made.
	confirmed uint64
}

const pinFormat = "%s %s %s %d %d %d"

func (p pin) String() string {
	return fmt.Sprintf(pinFormat, p.digest, p.Name, p.UID, p.Version, p.Allocations, p.confirmed)
}

func parsePin(text string) (p pin, err error) {
	_, err = fmt.Sscanf(text, pinFormat, &p.digest, &p.Name, &p.UID, &p.Version, &p.Allocations, &p.confirmed)
	if err == nil && (p.String() != text || !utf8.ValidString(text)) {
		err = errors.New("no allocator wrote it")
	}
	return p, err
}

// holdKey lets one request with a key proceed at a time, and only once the pool holds every server's receipts.
func (e *Engine) holdKey(ctx context.Context, s *search) (release func(), err error) {
	if err := e.awaitLeader(ctx, s.verdict); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	for {
		e.mu.Lock()
		earlier, taken := e.keys[s.id]
		if !taken {
			e.keys[s.id] = done
		}
		e.mu.Unlock()
		if !taken {
			break
		}
		select {
		case <-earlier:
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
	return func() {
		if s.void {
			e.claims.Claim(ctx, s.claimFor(nil))
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.keys, s.id)
		close(done)
	}, nil
}

// claimFor locks a ticket's server if it needs that, and pins the key to it. With no ticket it only reads the pin, and
// removes one that is void.
func (s *search) claimFor(ticket *pool.Ticket) claims.Claim {
	claim := claims.Claim{Namespace: s.Namespace, Owner: s.id}
	if s.keyed() {
		claim.Key, claim.Replaces = s.id, s.pin
	}
	if ticket == nil {
		return claim
	}
	// The count makes it a new lock each time that the server returns to Ready, so none has to be released.
	claim.Locks = make([]string, len(ticket.Claimable))
	for i, target := range ticket.Claimable {
		claim.Locks[i] = target.UID + ":" + strconv.FormatUint(target.Allocations, 10)
	}
	if s.keyed() {
		claim.Pins = []string{pin{digest: s.digest, Target: ticket.Target}.String()}
		for i := 1; i < len(ticket.Claimable); i++ {
			claim.Pins = append(claim.Pins, pin{digest: s.digest, Target: ticket.Claimable[i]}.String())
		}
	}
	return claim
}

// followPin gives up a ticket, if there is one, for the server that an earlier request with the key went to.
func (e *Engine) followPin(s *search, unused *pool.Ticket, text string) (ticket *pool.Ticket, err error) {
	p, err := parsePin(text)
	s.pin, s.void, s.confirmed = text, false, p.confirmed
	switch {
	case err != nil:
		err = failure.New(failure.OutcomeUnknown, "the record of this requestKey cannot be read: %.200v", err)
	case p.digest != s.digest:
		err = failure.KeyWasReused()
	}
	e.change(func() {
		if unused != nil {
			e.pool.Release(unused)
		}
		if err == nil {
			ticket = e.pool.Repeat(s.query, p.Target)
		}
	})
	return ticket, err
}

// mayBeShared reports whether the request is of a kind that puts many matches on one server.
func (s *search) mayBeShared() bool {
	return len(s.Spec.Counters)+len(s.Spec.Lists) > 0 ||
		slices.ContainsFunc(s.Spec.Selectors, func(selector allocationv1.GameServerSelector) bool {
			return selector.GameServerState == names.Allocated
		})
}

// confirmPin records an allocation that its server may soon forget: a shared one keeps only its latest receipts.
func (e *Engine) confirmPin(ctx context.Context, s *search, target pool.Target, number uint64) {
	claim := s.claimFor(nil)
	claim.Pins = []string{pin{s.digest, target, number}.String()}
	go e.claims.Claim(ctx, claim)
}
