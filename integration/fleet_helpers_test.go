package integration

import (
	"context"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

// fleetBuild gives a Fleet a template that differs from others in its label "build", and in the options.
func fleetBuild(fleet *agonesv1.Fleet, build string, options ...testenv.Option) *agonesv1.Fleet {
	fleet.Spec.Template = agonesv1.GameServerTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"build": build}}, Spec: testenv.Spec(options...),
	}
	return fleet
}

// fleetOnV1 creates the Fleet "arena", and waits until it has settled.
func fleetOnV1(env *testenv.Env, replicas int32, options ...testenv.Option) *agonesv1.Fleet {
	fleet := fleetBuild(testenv.Fleet("arena", replicas), "v1", options...)
	env.Create(fleet)
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	return fleet
}

func fleetRolling(surge, unavailable string) agonesv1.Strategy {
	return agonesv1.Strategy{Type: agonesv1.RollingUpdate, RollingUpdate: &agonesv1.RollingUpdateBounds{
		MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable)),
	}}
}

// fleetAwait waits until a condition of the Fleet's latest spec has the reason, and returns its message.
func fleetAwait(env *testenv.Env, fleet *agonesv1.Fleet, kind, reason string) (message string) {
	env.T.Helper()
	testenv.Eventually(env.T, func(c *assert.CollectT) {
		var latest agonesv1.Fleet
		require.NoError(c, env.Client.Get(env.T.Context(), env.Key(fleet.Name), &latest))
		require.Equal(c, latest.Generation, latest.Status.ObservedGeneration)
		condition := meta.FindStatusCondition(latest.Status.Conditions, kind)
		require.NotNil(c, condition)
		require.Equal(c, reason, condition.Reason, "%+v", latest.Status)
		*fleet, message = latest, condition.Message
	})
	return message
}

func fleetSets(env *testenv.Env, count int) []agonesv1.GameServerSet {
	env.T.Helper()
	var sets agonesv1.GameServerSetList
	testenv.Eventually(env.T, func(c *assert.CollectT) {
		require.NoError(c, env.Client.List(env.T.Context(), &sets, client.InNamespace(env.Namespace)))
		require.Equal(c, count, len(sets.Items), "GameServerSets")
	})
	return sets.Items
}

// fleetMatches makes Ready servers Allocated.
func fleetMatches(env *testenv.Env, count int) []*agonesv1.GameServer {
	env.T.Helper()
	matches := env.Servers(names.Ready)[:count]
	for _, gs := range matches {
		fleetEnter(env, gs, names.Allocated)
	}
	return matches
}

func fleetEnter(env *testenv.Env, gs *agonesv1.GameServer, state string) {
	env.T.Helper()
	env.Edit(gs, func() { gs.Status.State = state })
}

func fleetNames(servers []*agonesv1.GameServer) (list []string) {
	for _, gs := range servers {
		list = append(list, gs.Name)
	}
	return list
}

func fleetCountByBuild(servers []*agonesv1.GameServer) map[string]int {
	counts := map[string]int{}
	for _, gs := range servers {
		counts[gs.Labels["build"]]++
	}
	return counts
}

// fleetPastAdmission returns a client whose writes no webhook sees, which is how objects of earlier versions got there.
func fleetPastAdmission(env *testenv.Env) client.Client {
	config := rest.CopyConfig(env.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:agones-system:" + names.FleetService, Groups: []string{"system:masters"}}
	c, err := client.New(config, client.Options{Scheme: api.Scheme, Mapper: env.Client.RESTMapper()})
	require.NoError(env.T, err)
	return c
}

// fleetRecord is the extremes of a namespace's servers, over every version that was stored.
type fleetRecord struct {
	Created, MostLive, FewestReady int
	// CutShort names the servers that went from a match to their end for any cause but the game's own word.
	CutShort []string
}

// fleetRecorder starts recording. The function returns the record up to the moment at which it is called.
func fleetRecorder(env *testenv.Env) func() fleetRecord {
	var list agonesv1.GameServerList
	require.NoError(env.T, env.Client.List(env.T.Context(), &list, client.InNamespace(env.Namespace)))
	watcher, err := watchtools.NewRetryWatcherWithContext(env.T.Context(), list.ResourceVersion, &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return env.Client.Watch(ctx, &agonesv1.GameServerList{}, &client.ListOptions{Namespace: env.Namespace, Raw: &options})
		},
	})
	require.NoError(env.T, err)

	var lock sync.Mutex
	record, states, seen := fleetRecord{FewestReady: len(list.Items)}, map[string]string{}, map[string]bool{}
	measure := func() {
		ready := 0
		for _, state := range states {
			if state == names.Ready {
				ready++
			}
		}
		record.MostLive, record.FewestReady = max(record.MostLive, len(states)), min(record.FewestReady, ready)
	}
	for _, gs := range list.Items {
		if seen[gs.Name] = true; gs.DeletionTimestamp == nil && !names.IsOver(gs.Status.State) {
			states[gs.Name] = gs.Status.State
		}
	}
	measure()
	go func() {
		for event := range watcher.ResultChan() {
			gs, ok := event.Object.(*agonesv1.GameServer)
			if !ok {
				continue
			}
			lock.Lock()
			if seen[gs.Name] = true; event.Type == watch.Added {
				record.Created++
			}
			before := states[gs.Name]
			if states[gs.Name] = gs.Status.State; event.Type == watch.Deleted || gs.DeletionTimestamp != nil || names.IsOver(gs.Status.State) {
				if delete(states, gs.Name); names.IsInUse(before) && lastTransition(gs).GetCause() != names.CauseSDKShutdown {
					record.CutShort = append(record.CutShort, gs.Name)
				}
			}
			measure()
			lock.Unlock()
		}
	}()

	return func() (upToNow fleetRecord) {
		current := env.Servers("")
		testenv.Eventually(env.T, func(c *assert.CollectT) {
			lock.Lock()
			defer lock.Unlock()
			for _, gs := range current {
				require.True(c, seen[gs.Name])
			}
			upToNow = record
		})
		return upToNow
	}
}

func fleetQuota(pods string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pods)}},
	}
}
