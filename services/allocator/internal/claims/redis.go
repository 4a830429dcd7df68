package claims

import (
	"context"
	_ "embed" // The script.
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/allocator/internal/metrics"
)

const (
	// maxFailures in a row take Redis out of use.
	maxFailures   = 3
	probeInterval = 250 * time.Millisecond
	// idleProbeInterval finds a dead Redis before a request does.
	idleProbeInterval = 2 * time.Second
	// keyPatience multiplies the timeout of a claim with a key, which protects more than speed.
	keyPatience = 5
)

var (
	//go:embed claim.lua
	claimSource string
	claimScript = redis.NewScript(claimSource)
	redisSpan   = []trace.SpanStartOption{
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("db.system.name", "redis")),
	}
)

// Redis is a store that allocators share. Requests use it only while it answers in time; Run finds out when it does
// again, so that no request pays for an outage after the first few.
type Redis struct {
	client   redis.UniversalClient
	timeout  time.Duration
	log      *slog.Logger
	fallback *Memory
	failures atomic.Int32
	tripped  follow.Signal
}

// NewRedis returns a store that is in use once Run has reached Redis.
func NewRedis(client redis.UniversalClient, timeout time.Duration, log *slog.Logger) *Redis {
	r := &Redis{client: client, timeout: timeout, log: log, fallback: NewMemory(), tripped: follow.NewSignal()}
	r.failures.Store(maxFailures)
	return r
}

// Shared reports whether Redis is in use.
func (r *Redis) Shared() bool { return r.failures.Load() < maxFailures }

// Claim settles a claim in one round trip.
func (r *Redis) Claim(ctx context.Context, claim Claim) Outcome {
	if !r.Shared() {
		return r.fallback.Claim(ctx, claim)
	}
	ctx, span := telemetry.Tracer().Start(ctx, telemetry.SpanClaim, redisSpan...)
	defer span.End()
	timeout := r.timeout
	if claim.Key != "" {
		timeout *= keyPatience
	}
	// A caller that leaves says nothing about Redis, and must not cost a connection.
	outcome, err := r.run(context.WithoutCancel(ctx), claim, timeout)
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
		metrics.RedisErrors.Inc()
		if r.failures.Add(1) == maxFailures {
			r.tripped.Raise()
		}
		return r.fallback.Claim(ctx, claim)
	}
	r.failures.Store(0)
	return outcome
}

func (r *Redis) run(ctx context.Context, claim Claim, timeout time.Duration) (Outcome, error) {
	keys := append(make([]string, 0, 1+len(claim.Locks)), pinKey(claim))
	lockPrefix := prefix(claim) + "lock:"
	for _, lock := range claim.Locks {
		keys = append(keys, lockPrefix+lock)
	}
	args := []any{claim.Owner, lockLifetime.Milliseconds(), 0, claim.Replaces}
	if claim.Key != "" {
		args[2] = pinLifetime.Milliseconds()
	}
	for _, pin := range claim.Pins {
		args = append(args, pin)
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := claimScript.Run(ctx, r.client, keys, args...).Result()
	if err != nil {
		return Outcome{}, err
	}
	return readReply(claim, reply)
}

func readReply(claim Claim, reply any) (Outcome, error) {
	if pin, ok := reply.(string); ok && pin != "" && claim.Key != "" && pin != claim.Replaces {
		return Outcome{Pin: pin, Won: -1}, nil
	}
	if won, ok := reply.(int64); ok && won >= -1 && int(won) < max(len(claim.Locks), len(claim.Pins)) {
		return Outcome{Won: int(won)}, nil
	}
	return Outcome{}, fmt.Errorf("unexpected reply %.200v", reply)
}

// Run keeps track of whether Redis is fit for use, until the context ends.
func (r *Redis) Run(ctx context.Context) {
	up := metrics.RedisUp.WithLabelValues()
	for logged := ""; ; {
		if !r.Shared() {
			up.Set(0)
		}
		interval, err := idleProbeInterval, r.probe(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			r.failures.Store(0)
			if up.Set(1); logged != "up" {
				logged = "up"
				r.log.Info("Claims go through Redis")
			}
		default:
			interval = probeInterval
			if !r.Shared() || r.failures.Add(1) >= maxFailures {
				if up.Set(0); logged != "down" {
					logged = "down"
					r.log.Warn("Redis is failing or slow; allocating without it", "error", err)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.tripped:
		case <-time.After(interval):
		}
	}
}

// probe makes a real claim, since a Redis that is full or read-only still answers a ping.
func (r *Redis) probe(ctx context.Context) error {
	claim := Claim{Namespace: "-", Owner: "probe", Locks: []string{"probe"}}
	// Connecting takes several round trips, which are not held against the server.
	if _, err := r.run(ctx, claim, max(time.Second, r.timeout)); err != nil {
		return err
	}
	_, err := r.run(ctx, claim, r.timeout)
	return err
}
