// Package remote asks users' webhooks and Wasm modules for a Fleet's size, without ever making its caller wait.
package remote

import (
	"context"
	"sync"
	"time"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
)

const (
	firstRetry = time.Second
	// shelfLife is how long after it was due to be replaced an answer may still be used. An answer gets older than that
	// only while its schedule is off, or an earlier entry of its Chain applies.
	shelfLife = 5 * time.Second
)

// Poller keeps the latest answer of one Webhook or Wasm policy.
type Poller struct {
	interval  time.Duration
	questions chan Question

	mu     sync.Mutex
	latest policy.Verdict
	asking bool
	due    time.Time
}

// NewPoller returns a Poller that works until ctx ends, and calls answered after each answer or failure.
func NewPoller(ctx context.Context, namespace string, spec *autoscalingv1.SizingPolicy, reach Reach, interval time.Duration, answered func()) *Poller {
	p := &Poller{interval: interval, questions: make(chan Question, 1)}
	go p.run(ctx, newCallee(namespace, spec, reach), answered)
	return p
}

// Latest returns the latest answer, and asks for a new one if it is time.
func (p *Poller) Latest(question Question, now time.Time) policy.Verdict {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.asking && !now.Before(p.due) {
		if now.Sub(p.due) > shelfLife {
			p.latest = policy.Verdict{Outcome: policy.Pending, Reason: "has not answered yet"}
		}
		p.asking = true
		p.questions <- question
	}
	verdict := p.latest
	if !p.asking {
		verdict.Next = p.due
	}
	return verdict
}

func (p *Poller) run(ctx context.Context, callee callee, answered func()) {
	defer callee.close()
	retry := firstRetry
	for {
		select {
		case <-ctx.Done():
			return
		case question := <-p.questions:
			verdict, pause := ask(ctx, callee, question), p.interval
			if verdict.Outcome == policy.Failed {
				callee.close()
				pause, retry = min(retry, p.interval), min(2*retry, p.interval)
			} else {
				retry = firstRetry
			}
			p.mu.Lock()
			p.latest, p.asking, p.due = verdict, false, time.Now().Add(pause)
			p.mu.Unlock()
			answered()
		}
	}
}

func ask(ctx context.Context, callee callee, question Question) policy.Verdict {
	input, err := question.encode()
	if err != nil {
		return policy.Failure(err)
	}
	output, err := callee.call(ctx, input)
	if err != nil {
		return policy.Failure(err)
	}
	return decodeReply(output)
}
