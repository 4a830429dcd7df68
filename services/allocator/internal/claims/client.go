package claims

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// The ways to run Redis.
const (
	Single   = "single"
	Sentinel = "sentinel"
	Cluster  = "cluster"
)

// Connection says how to reach Redis.
type Connection struct {
	Mode string
	// Addresses are the server, the sentinels, or some nodes of the cluster.
	Addresses                            []string
	SentinelMaster                       string
	Username, Password, SentinelPassword string
	TLS                                  *tls.Config
}

// Validate reports settings that do not go together.
func (c Connection) Validate() error {
	switch {
	case c.Mode != Single && c.Mode != Sentinel && c.Mode != Cluster:
		return fmt.Errorf("the Redis mode is %q, and must be single, sentinel or cluster", c.Mode)
	case c.Mode == Single && len(c.Addresses) > 1:
		return errors.New("several Redis addresses need the mode sentinel or cluster")
	case (c.Mode == Sentinel) != (c.SentinelMaster != ""):
		return errors.New("the Redis mode sentinel and the name of a master go together")
	}
	return nil
}

// Client returns a client that tries everything once: going on without Redis is quicker than any retry.
func (c Connection) Client() redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: c.Addresses, MasterName: c.SentinelMaster, IsClusterMode: c.Mode == Cluster,
		Username: c.Username, Password: c.Password, SentinelPassword: c.SentinelPassword, TLSConfig: c.TLS,
		ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1, DialTimeout: time.Second,
		PoolSize: 64, MinIdleConns: 4, ReadBufferSize: 4 << 10, WriteBufferSize: 4 << 10,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

// LogTo sends go-redis's own messages, of which an outage makes several a second, to the debug level.
func LogTo(log *slog.Logger) { redis.SetLogger(debugLogger{log}) }

type debugLogger struct{ log *slog.Logger }

func (l debugLogger) Printf(ctx context.Context, format string, args ...any) {
	l.log.DebugContext(ctx, fmt.Sprintf(format, args...))
}
