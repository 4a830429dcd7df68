// Package chaos tries to break Stadion's promises: real games and matchmakers play while services, Redis, the control
// plane and the links between them fail. See docs/reliability.md.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first run")
	runs      = flag.Int("runs", 4, "how many runs to make, each with the next seed")
	rigs      = flag.Int("rigs", 1, "how many clusters share the runs")
)

const faultsPerRun = 4

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPromisesHoldUnderFaults(t *testing.T) {
	for n := range *rigs {
		t.Run(fmt.Sprint("rig ", n), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			for i := n; i < *runs && !t.Failed(); i += *rigs {
				seed := *firstSeed + uint64(i)
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { r.run(r.For(t), seed) })
			}
		})
	}
}

// run is repeatable from its seed as far as what is done, and when. What the processes make of it is up to them.
func (r *rig) run(env *testenv.Env, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	faults := r.plan(random, faultsPerRun, stallOf(seed))
	duel, lobby := createFleets(env)
	p := &players{
		history: &history{began: time.Now()}, rig: r, namespace: env.Namespace,
		redisFails: slices.ContainsFunc(faults, func(f fault) bool { return strings.HasSuffix(f.target, "redis") }),
		served:     map[string]string{}, unsure: map[string]bool{}, acknowledged: map[string][]string{}, inDoubt: map[string][]string{},
	}

	playing, stop := context.WithCancel(env.T.Context())
	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	for n, play := range []func(*rand.Rand, string){p.playDuel, p.playDuel, p.playDuel, p.visitLobby, p.visitLobby, p.visitLobby, p.visitLobby} {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(n+1)))
			for i := 0; playing.Err() == nil; i++ {
				play(random, fmt.Sprintf("k%d-%dx", n, i))
			}
		})
	}
	all.Go(func() { r.operate(env, rand.New(rand.NewPCG(seed, 99)), duel, lobby) })
	r.suffer(env, faults)
	stop()
	all.Wait()

	env.T.Logf("%d allocations, %d with an unknown outcome at first, under: %v", len(p.served), len(p.unsure), faults)
	require.Empty(env.T, p.check())
	require.NotEmpty(env.T, p.served)
	p.audit(env)
	awaitRest(env, duel, lobby)
	r.requireNothingLeft(env, duel, lobby)
}

func createFleets(env *testenv.Env) (duel, lobby *agonesv1.Fleet) {
	values := func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Lists = map[string]agonesv1.ListStatus{"seats": {Capacity: seats}, "log": {Capacity: 1000}}
		spec.Counters = map[string]agonesv1.CounterStatus{"joins": {Capacity: 1 << 30}, "visits": {Capacity: 1 << 30}}
	}
	duel, lobby = testenv.Fleet(duels, 2, values), testenv.Fleet(lobbies, 2, values)
	env.Create(duel, lobby, env.Object(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {name: duel},
  spec: {fleetName: duel, policy: {type: Buffer, buffer: {bufferSize: 2, maxReplicas: 12}}}}`))
	env.AwaitServers(4, names.Ready)
	return duel, lobby
}

// suffer starts and ends each fault at its time, and returns when all is well again.
func (r *rig) suffer(env *testenv.Env, faults []fault) {
	type step struct {
		at time.Duration
		do func()
	}
	var steps []step
	for _, f := range faults {
		var heal func()
		steps = append(steps, step{f.after, func() { heal = r.inject(env, f) }}, step{f.after + f.lasts, func() { heal() }})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return int(a.at - b.at) })
	began := time.Now()
	for _, s := range steps {
		time.Sleep(time.Until(began.Add(s.at)))
		s.do()
	}
	env.AwaitServices()
}

// operate does what a studio does meanwhile: it rolls out, scales and drains.
func (r *rig) operate(env *testenv.Env, random *rand.Rand, duel, lobby *agonesv1.Fleet) {
	node := fmt.Sprint("process-", random.IntN(2))
	rollOut := `{"spec":{"template":{"metadata":{"labels":{"build":"2"}}}}}`
	chores := []func(){
		func() { patch(env, duel, rollOut) },
		func() { patch(env, lobby, rollOut) },
		func() { patch(env, lobby, fmt.Sprintf(`{"spec":{"replicas":%d}}`, 1+random.IntN(4))) },
		func() { r.cordon(env, node, true) },
	}
	for _, i := range random.Perm(len(chores))[:3] {
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		chores[i]()
	}
	time.Sleep(500 * time.Millisecond)
	r.cordon(env, node, false)
}

// patch insists, since the API server or a webhook may be down.
func patch(env *testenv.Env, object client.Object, merge string) {
	assert.EventuallyWithT(env.T, func(c *assert.CollectT) {
		require.NoError(c, env.Client.Patch(env.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(merge))))
	}, testenv.Patience, 100*time.Millisecond)
}

func pickKey[V any](random *rand.Rand, from map[string]V) string {
	return slices.Sorted(maps.Keys(from))[random.IntN(len(from))]
}
