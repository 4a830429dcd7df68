package chaos

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/stored"
)

// audit compares what is stored with what everyone was told, once every game's calls have arrived.
func (p *players) audit(env *testenv.Env) {
	// The one limit of request keys: without Redis, two attempts that race on two replicas can take two servers.
	mayHaveTwo := func(key, server string) bool { return p.redisFails && p.unsure[key] && p.served[key] != server }

	testenv.Eventually(env.T, func(c *assert.CollectT) {
		var servers agonesv1.GameServerList
		require.NoError(c, env.Client.List(env.T.Context(), &servers, client.InNamespace(env.Namespace)))
		for _, gs := range servers.Items {
			if gs.Labels[names.FleetLabel] == duels {
				key := gs.Labels["match"]
				require.True(c, gs.Status.State != names.Allocated || mayHaveTwo(key, gs.Name), "%s is Allocated for %s, which nobody plays", gs.Name, key)
				continue
			}
			joins := 0
			for _, server := range p.served {
				if server == gs.Name {
					joins++
				}
			}
			for _, key := range gs.Status.Lists["seats"].Values {
				require.True(c, mayHaveTwo(key, gs.Name), "%s has a seat for %s, who is not there", gs.Name, key)
				joins++
			}
			require.EqualValues(c, joins, gs.Status.Counters["joins"].Count, "allocations applied to %s", gs.Name)

			visits := func(commands []string) (n int64) {
				for _, command := range commands {
					if strings.HasPrefix(command, "COUNTER_ADD") {
						n++
					}
				}
				return n
			}
			counted := gs.Status.Counters["visits"].Count
			require.GreaterOrEqual(c, counted, visits(p.acknowledged[gs.Name]), "%s lost an SDK call", gs.Name)
			require.LessOrEqual(c, counted, visits(p.acknowledged[gs.Name])+visits(p.inDoubt[gs.Name]), "%s applied an SDK call twice", gs.Name)
			for _, command := range p.acknowledged[gs.Name] {
				if key, ok := strings.CutPrefix(command, "LIST_ADD log "); ok {
					require.Contains(c, gs.Status.Lists["log"].Values, key, "%s lost an SDK call", gs.Name)
				}
			}
		}
		for server := range p.acknowledged {
			require.True(c, slices.ContainsFunc(servers.Items, func(gs agonesv1.GameServer) bool {
				return gs.Name == server && gs.Status.State == names.Allocated
			}), "the lobby %s was ended", server)
		}
	})

	var endings corev1.EventList
	require.NoError(env.T, env.Client.List(env.T.Context(), &endings, client.InNamespace(env.Namespace), client.HasLabels{names.EndingLabel}))
	for _, ending := range endings.Items {
		history := stored.History(ending.Annotations)
		for i, transition := range history[1:] {
			if names.IsInUse(history[i].State) && transition.State != names.Ready {
				require.Contains(env.T, []string{names.CauseSDKShutdown, names.CauseCleanExit}, transition.Cause, "a match was ended: %v", history)
			}
			require.NotEqual(env.T, names.Unhealthy, transition.State, "a sound server was condemned: %v", history)
		}
	}
}

// awaitRest waits until each Fleet has its size, with every idle server Ready and of the latest template.
func awaitRest(env *testenv.Env, duel, lobby *agonesv1.Fleet) {
	env.Await(duel, func(c *assert.CollectT) {
		require.EqualValues(c, 2, duel.Status.ReadyReplicas)
		require.EqualValues(c, 2, duel.Status.UpdatedReadyReplicas)
		require.Equal(c, duel.Status.AllocatedReplicas+2, duel.Status.Replicas)
	})
	env.Await(lobby, func(c *assert.CollectT) {
		idle := max(0, lobby.Spec.Replicas-lobby.Status.AllocatedReplicas)
		require.Equal(c, lobby.Generation, lobby.Status.ObservedGeneration)
		require.Equal(c, idle, lobby.Status.UpdatedReadyReplicas)
		require.Equal(c, lobby.Status.AllocatedReplicas+idle, lobby.Status.Replicas)
	})
}

// requireNothingLeft deletes the Fleets. A server that went would have shown a finalizer, a Pod its port.
func (r *rig) requireNothingLeft(env *testenv.Env, fleets ...*agonesv1.Fleet) {
	for _, fleet := range fleets {
		env.Delete(fleet)
	}
	testenv.Eventually(env.T, func(c *assert.CollectT) {
		var servers agonesv1.GameServerList
		var pods corev1.PodList
		require.NoError(c, env.Client.List(env.T.Context(), &servers, client.InNamespace(env.Namespace)))
		require.NoError(c, env.Client.List(env.T.Context(), &pods, client.InNamespace(env.Namespace)))
		require.Zero(c, len(servers.Items), "servers are left")
		require.Zero(c, len(pods.Items), "Pods are left")
	})
	const everlasting = `local n = 0 for _, key in ipairs(redis.call('KEYS', '*')) do if redis.call('PTTL', key) == -1 then n = n + 1 end end return n`
	require.EqualValues(env.T, 0, redisDo(env.T, r.primary, "EVAL", everlasting, 0), "locks that never expire")
}
