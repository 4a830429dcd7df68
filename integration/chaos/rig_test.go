package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

const allocators = 3

// rig is a cluster of real processes in which every link can be broken.
type rig struct {
	*testenv.Cluster
	// links are named CALLER>CALLEE.
	links map[string]*testenv.Proxy
	// primary is the Redis that the allocators use, and standby follows it.
	primary, standby *testenv.Redis
	allocators       []allocation.AllocationServiceClient
}

func newRig(t *testing.T) *rig {
	r := &rig{links: map[string]*testenv.Proxy{}, primary: testenv.StartRedis(t), standby: testenv.StartRedis(t)}
	through := func(caller string, callees ...string) string {
		var addresses []string
		for _, callee := range callees {
			r.links[caller+">"+callee] = testenv.NewProxy(t, "")
			addresses = append(addresses, r.links[caller+">"+callee].Address)
		}
		return strings.Join(addresses, ",")
	}
	redisAddress := through("allocator", "redis")
	r.pointAtRedis(t)
	env := testenv.Private(t, nil, "--node-count=2", fmt.Sprint("--allocators=", allocators), "--redis="+redisAddress,
		"--service-flag=health=--session-addresses="+through("sidecar", "health-0", "health-1"),
		"--service-flag=allocator=--health="+through("allocator", "health-0", "health-1"),
		"--service-flag=fleet=--health="+through("fleet", "health-0", "health-1"),
		"--service-flag=autoscaler=--fleet="+through("autoscaler", "fleet-0"),
		"--service-flag=autoscaler=--allocator="+through("autoscaler", "allocator-0", "allocator-1", "allocator-2"))
	r.Cluster = env.Cluster

	// Only now are the addresses behind the links known.
	for name, link := range r.links {
		if _, callee, _ := strings.Cut(name, ">"); callee != "redis" {
			link.Point(r.Replica(callee).GRPC)
		}
	}
	for _, service := range []string{"health", "fleet", "autoscaler", "allocator"} {
		config, err := clientcmd.LoadFromFile(r.Dir.ServiceKubeconfig(service))
		require.NoError(t, err)
		address := through(service, "kube-apiserver")
		for _, cluster := range config.Clusters {
			r.links[service+">kube-apiserver"].Point(strings.TrimPrefix(cluster.Server, "https://"))
			cluster.Server = "https://" + address
		}
		require.NoError(t, clientcmd.WriteToFile(*config, r.Dir.ServiceKubeconfig(service)))
	}
	env.Restart(syscall.SIGTERM, services...)
	for n, address := range r.AllocatorGRPC {
		name := fmt.Sprint("allocator-", n)
		r.allocators = append(r.allocators, allocation.NewAllocationServiceClient(env.Dial(through("matchmaker", name))))
		r.links["matchmaker>"+name].Point(address)
	}
	return r
}

func (r *rig) pointAtRedis(t *testing.T) {
	host, port, _ := net.SplitHostPort(r.primary.Address)
	redisDo(t, r.primary, "REPLICAOF", "NO", "ONE")
	redisDo(t, r.standby, "REPLICAOF", host, port)
	r.links["allocator>redis"].Point(r.primary.Address)
}

func redisDo(t *testing.T, server *testenv.Redis, command ...any) any {
	client := redis.NewClient(&redis.Options{Addr: server.Address})
	defer client.Close()
	reply, err := client.Do(t.Context(), command...).Result()
	require.NoError(t, err)
	return reply
}

var (
	services = []string{"health-0", "health-1", "fleet-0", "autoscaler-0", "allocator-0", "allocator-1", "allocator-2"}
	signals  = map[string]syscall.Signal{"kill": syscall.SIGKILL, "stop": syscall.SIGTERM, "pause": syscall.SIGSTOP}
	breaks   = map[string]testenv.Fault{
		"cut": {Cut: true}, "silence": {Silent: true}, "drop the replies of": {DropReplies: true},
		"half-close": {HalfClose: true}, "delay": {Delay: 150 * time.Millisecond},
	}
)

// fault is one thing that goes wrong for a while.
type fault struct {
	action, target string
	after, lasts   time.Duration
}

func (f fault) String() string {
	return fmt.Sprintf("%s %s at %s for %s", f.action, f.target, f.after, f.lasts)
}

// stallOf is how long a run's stall lasts, if it has one: longer than a lock and a Lease, or than every keepalive.
func stallOf(seed uint64) time.Duration {
	switch {
	case seed%40 == 0:
		return 28 * time.Second
	case seed%4 == 0:
		return 7 * time.Second
	}
	return 0
}

// plan draws a run's faults. They may overlap, but no two have the same target.
func (r *rig) plan(random *rand.Rand, count int, stall time.Duration) []fault {
	var faults []fault
	taken := map[string]bool{}
	if stall > 0 {
		f := fault{action: "pause", target: services[random.IntN(len(services))], lasts: stall}
		if random.IntN(2) == 0 {
			f.action, f.target = "silence", pickKey(random, r.links)
		}
		faults, taken[f.target] = append(faults, f), true
	}
	for len(faults) < count {
		f := fault{
			after: time.Duration(random.IntN(2000)) * time.Millisecond, lasts: time.Duration(200+random.IntN(1800)) * time.Millisecond,
		}
		switch n := random.IntN(20); {
		case n < 6:
			f.action, f.target = pickKey(random, signals), services[random.IntN(len(services))]
		case n < 7:
			f.action, f.target = []string{"kill", "pause", "pause"}[random.IntN(3)], []string{"kube-apiserver", "etcd"}[random.IntN(2)]
		case n < 9:
			f.action, f.target = []string{"kill", "pause", "empty", "fail over"}[random.IntN(4)], "redis"
		default:
			f.action, f.target = pickKey(random, breaks), pickKey(random, r.links)
		}
		if !taken[f.target] {
			taken[f.target] = true
			faults = append(faults, f)
		}
	}
	return faults
}

// inject starts a fault, and returns how to end it.
func (r *rig) inject(env *testenv.Env, f fault) (heal func()) {
	t := env.T
	if link, ok := r.links[f.target]; ok {
		link.Set(breaks[f.action])
		return func() { link.Set(testenv.Fault{}) }
	}
	if f.target != "redis" {
		return env.Hold(signals[f.action], f.target)
	}
	switch f.action {
	case "pause":
		require.NoError(t, r.primary.Signal(syscall.SIGSTOP))
		return func() { require.NoError(t, r.primary.Signal(syscall.SIGCONT)) }
	case "kill":
		r.primary.Stop()
		return func() { require.NoError(t, r.primary.Start()) }
	case "empty":
		redisDo(t, r.primary, "FLUSHALL")
	default:
		r.primary, r.standby = r.standby, r.primary
		r.pointAtRedis(t)
	}
	return func() {}
}

func (r *rig) cordon(env *testenv.Env, name string, cordoned bool) {
	node := &corev1.Node{}
	node.Name = name
	patch(env, node, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, cordoned))
}
