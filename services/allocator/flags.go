package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/peers"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/clusters"
	"stadion.dev/stadion/services/allocator/internal/public"
)

// The values of --tls.
const (
	tlsMutual = "mutual"
	tlsServer = "server"
	tlsNone   = "none"
)

type flags struct {
	health           peers.Flag
	address          string
	httpAddress      string
	tls              string
	clientNamespaces []string
	unallocated      int
	aggregatedAPI    bool
	remote           clusters.Timeouts
	allowLoopback    bool

	redis               claims.Connection
	redisPasswordSecret string
	redisTLS            bool
	redisCASecret       string
	redisTimeout        time.Duration
}

func (f *flags) define(set *pflag.FlagSet) {
	f.health = peers.InService(names.HealthService)
	set.Var(&f.health, "health", "the replicas of health: host:port,host:port or service:NAME")
	set.StringVar(&f.address, "address", ":8443", "`address` for allocation over gRPC and REST")
	set.StringVar(&f.httpAddress, "http-address", "", "a second `address`, for a proxy that sends gRPC and REST on one connection")
	set.StringVar(&f.tls, "tls", tlsMutual, "`mode`: mutual (clients need a certificate), server (they do not) or none")
	set.StringSliceVar(&f.clientNamespaces, "client-namespaces", []string{"default"}, "`namespaces` that get a ready-made client certificate")
	set.IntVar(&f.unallocated, "unallocated-status-code", http.StatusTooManyRequests, "HTTP `status`, and so gRPC code, for lack of capacity")
	set.BoolVar(&f.aggregatedAPI, "aggregated-api", true, "serve GameServerAllocation to the Kubernetes API server")
	set.DurationVar(&f.remote.Call, "remote-timeout", 10*time.Second, "longest call to another cluster")
	set.DurationVar(&f.remote.Cluster, "remote-total-timeout", 30*time.Second, "longest time spent on another cluster, retries included")
	set.BoolVar(&f.allowLoopback, "allow-loopback-endpoints", false, "let policies name endpoints on loopback, for development")

	set.StringSliceVar(&f.redis.Addresses, "redis", nil, "`addresses` of Redis, its sentinels or its cluster; without any, claims are kept in memory")
	set.StringVar(&f.redis.Mode, "redis-mode", claims.Single, "`mode`: single, sentinel or cluster")
	set.StringVar(&f.redis.SentinelMaster, "redis-sentinel-master", "", "the `name` by which the sentinels know the master")
	set.StringVar(&f.redis.Username, "redis-username", "", "Redis `user`")
	set.StringVar(&f.redisPasswordSecret, "redis-password-secret", "", "`Secret` with the keys password and, optionally, sentinel-password; made if absent")
	set.BoolVar(&f.redisTLS, "redis-tls", false, "connect to Redis with TLS")
	set.StringVar(&f.redisCASecret, "redis-ca-secret", "", "`Secret` whose ca.crt Redis's certificate must chain to; implies --redis-tls")
	set.DurationVar(&f.redisTimeout, "redis-timeout", 50*time.Millisecond, "longest wait for a claim; five times as long for a request with a key")
}

func (f *flags) validate() error {
	if !slices.Contains([]string{tlsMutual, tlsServer, tlsNone}, f.tls) {
		return fmt.Errorf("--tls is %q, and must be mutual, server or none", f.tls)
	}
	if _, err := public.CodeFor(f.unallocated); err != nil {
		return fmt.Errorf("--unallocated-status-code: %w", err)
	}
	if f.health.IsZero() {
		return errors.New("--health must name at least one replica")
	}
	if min(f.remote.Call, f.remote.Cluster, f.redisTimeout) <= 0 {
		return errors.New("--remote-timeout, --remote-total-timeout and --redis-timeout must be positive")
	}
	return f.redis.Validate()
}
