package claims_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/services/allocator/internal/claims"
)

const password = "open sesame"

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// startRedis runs a server, whose settings may name its own port as %[1]s, until the test ends.
func startRedis(t *testing.T, settings string, args ...string) (address string, process *os.Process) {
	dir, address := t.TempDir(), testenv.FreeAddress(t)
	path := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "bind 127.0.0.1\nport %[1]s\n"+settings, portOf(address)), 0o600))
	command := exec.Command(testenv.RedisProgram(), append([]string{path}, args...)...)
	command.Dir = dir
	testenv.Background(t, command).Await(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
	return address, command.Process
}

func connect(t *testing.T, connection claims.Connection, timeout time.Duration) *claims.Redis {
	require.NoError(t, connection.Validate())
	client := connection.Client()
	t.Cleanup(func() { client.Close() })
	store := claims.NewRedis(client, timeout, slog.New(slog.NewTextHandler(t.Output(), nil)))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		store.Run(t.Context())
	}()
	t.Cleanup(func() { <-stopped })
	awaitShared(t, store)
	return store
}

func awaitShared(t *testing.T, store claims.Store) {
	testenv.Eventually(t, func(c *assert.CollectT) { require.True(c, store.Shared()) })
}

// checkPins is the contract of every store. The two may be the same one.
func checkPins(t *testing.T, one, other claims.Store) {
	claim := func(store claims.Store, replaces string, pins ...string) claims.Outcome {
		return store.Claim(t.Context(), claims.Claim{Namespace: "a", Key: "key", Replaces: replaces, Pins: pins})
	}
	assert.Equal(t, claims.Outcome{Won: -1}, claim(one, ""))
	assert.Equal(t, claims.Outcome{Won: 0}, claim(one, "", "first"))
	assert.Equal(t, claims.Outcome{Won: -1, Pin: "first"}, claim(other, "", "second"))
	assert.Equal(t, claims.Outcome{Won: 0}, claim(other, "first", "second"))
	assert.Equal(t, claims.Outcome{Won: -1, Pin: "second"}, claim(one, "first", "third"))
	assert.Equal(t, claims.Outcome{Won: -1}, claim(one, "second"))
	assert.Equal(t, claims.Outcome{Won: -1}, claim(other, ""))
}

func checkShared(t *testing.T, connection claims.Connection) {
	one, other := connect(t, connection, 5*time.Second), connect(t, connection, 5*time.Second)
	checkPins(t, one, other)
	claim := func(store claims.Store, owner string) claims.Outcome {
		return store.Claim(t.Context(), claims.Claim{Namespace: "a", Owner: owner, Key: owner, Locks: []string{"x", "y"}, Pins: []string{"on x", "on y"}})
	}
	assert.Equal(t, 0, claim(one, "1").Won)
	assert.Equal(t, 1, claim(other, "2").Won)
	assert.Equal(t, claims.Outcome{Won: -1}, claim(one, "3"))
	assert.Equal(t, "on y", claim(one, "2").Pin)
}

func TestMemory(t *testing.T) {
	memory := claims.NewMemory()
	checkPins(t, memory, memory)
}

func TestRedisWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // Only for its certificate.
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	pair := filepath.Join(t.TempDir(), "pair.pem")
	require.NoError(t, os.WriteFile(pair, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	address, _ := startRedis(t, "port 0\ntls-port %[1]s\ntls-auth-clients no\n", "--tls-cert-file", pair, "--tls-key-file", pair, "--requirepass", password)
	roots := lender.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	checkShared(t, claims.Connection{
		Mode: claims.Single, Addresses: []string{address}, Password: password, TLS: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	})
}

func TestRedisBehindSentinelSurvivesAFailover(t *testing.T) {
	t.Parallel()
	master, masterProcess := startRedis(t, "repl-diskless-sync-delay 0\n", "--requirepass", password)
	replica, _ := startRedis(t, "replicaof 127.0.0.1 "+portOf(master)+"\n", "--requirepass", password, "--masterauth", password)
	direct := redis.NewClient(&redis.Options{Addr: replica, Password: password})
	defer direct.Close()
	awaitReplica := func(text string) {
		testenv.Eventually(t, func(c *assert.CollectT) { require.Contains(c, direct.Info(t.Context(), "replication").Val(), text) })
	}
	awaitReplica("master_link_status:up")
	sentinel, _ := startRedis(t, "requirepass other\nsentinel monitor main 127.0.0.1 "+portOf(master)+" 1\nsentinel auth-pass main \""+password+
		"\"\nsentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 2000\n", "--sentinel")
	connection := claims.Connection{Mode: claims.Sentinel, Addresses: []string{sentinel}, SentinelMaster: "main", Password: password, SentinelPassword: "other"}
	checkShared(t, connection)

	store := connect(t, connection, time.Second)
	require.NoError(t, masterProcess.Kill())
	awaitReplica("role:master")
	testenv.Eventually(t, func(c *assert.CollectT) {
		store.Claim(t.Context(), claims.Claim{Namespace: "a", Owner: "1", Locks: []string{"later"}})
		require.Equal(c, "1", direct.Get(t.Context(), "stadion:{a}:lock:later").Val())
	})
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	address, _ := startRedis(t, "cluster-enabled yes\ncluster-announce-ip 127.0.0.1\ncluster-port "+portOf(testenv.FreeAddress(t))+"\n")
	direct := redis.NewClient(&redis.Options{Addr: address})
	defer direct.Close()
	require.NoError(t, direct.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	checkShared(t, claims.Connection{Mode: claims.Cluster, Addresses: []string{address}})
}

func TestAHungRedisIsLeftAloneUntilItAnswers(t *testing.T) {
	t.Parallel()
	address, process := startRedis(t, "")
	store := connect(t, claims.Connection{Mode: claims.Single, Addresses: []string{address}}, 100*time.Millisecond)
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(t, 0, store.Claim(t.Context(), claims.Claim{Namespace: "a", Owner: "1", Locks: []string{"x"}}).Won)
		require.False(c, store.Shared())
	})
	checkPins(t, store, store)
	require.NoError(t, process.Signal(syscall.SIGCONT))
	awaitShared(t, store)
}
