package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

func TestARolloutUnderLoadEndsWithReadyServersThroughoutAndNoMatchCutShort(t *testing.T) {
	for surge, most := range map[string]int{"10%": 22, "25%": 25} {
		for _, matchEnd := range []string{"Shutdown", "Ready"} {
			t.Run(fmt.Sprintf("surge %s, matches end in %s", surge, matchEnd), func(t *testing.T) {
				env := testenv.Simulated(t)
				game := []testenv.Option{testenv.Annotate(devenv.MatchLength, "2s"), testenv.Annotate(devenv.MatchEnd, matchEnd)}
				fleet := fleetOnV1(env, 20, game...)
				old := fleetSets(env, 1)[0]
				record := fleetRecorder(env)
				// Half are kept Allocated, except that a machine too busy to start servers is not made to run out.
				matches := 0
				load := func() {
					servers := fleetCountByState(env.Servers(""))
					for range min(10-servers[names.Allocated], servers[names.Ready]-7, 2) {
						env.Allocate(nil)
						matches++
					}
				}
				testenv.Eventually(t, func(c *assert.CollectT) {
					load()
					require.GreaterOrEqual(c, matches, 10)
				})

				env.Edit(fleet, func() { fleetBuild(fleet, "v2", game...).Spec.Strategy = fleetRolling(surge, "25%") })
				testenv.Eventually(t, func(c *assert.CollectT) {
					load()
					require.Error(c, env.Client.Get(t.Context(), env.Key(old.Name), &old), "the old set is still there")
				})
				assert.Empty(t, record().CutShort)
				assert.Positive(t, record().FewestReady)
				assert.LessOrEqual(t, record().MostLive, most)
				assert.NotContains(t, fleetCountByBuild(env.Servers("")), "v1")
			})
		}
	}
}

func fleetCountByState(servers []*agonesv1.GameServer) map[string]int {
	counts := map[string]int{}
	for _, gs := range servers {
		counts[gs.Status.State]++
	}
	return counts
}

func TestScalingBelowTheMatchesDuringARolloutFreezesNothing(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := fleetOnV1(env, 15)
	fleetMatches(env, 10)
	record := fleetRecorder(env)
	env.Edit(fleet, func() { fleetBuild(fleet, "v2") })
	for _, size := range []int32{3, 0, 15} {
		env.Edit(fleet, func() { fleet.Spec.Replicas = size })
		fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonMatchesFinishing)
		require.Equal(t, max(size, 10), fleet.Status.Replicas)
	}
	assert.Equal(t, map[string]int{"v2": 5}, fleetCountByBuild(env.Servers(names.Ready)))

	env.Edit(fleet, func() { fleetBuild(fleet, "v3").Spec.Replicas = 0 })
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonMatchesFinishing)
	assert.Equal(t, map[string]int{"v1": 10}, fleetCountByBuild(env.AwaitServers(10, "")))
	for _, set := range fleetSets(env, 2) {
		assert.Zero(t, set.Spec.Replicas)
	}
	assert.Empty(t, record().CutShort)
}

func TestABadBuildStallsWithTheOldServersInPlaceAndCanBeUndone(t *testing.T) {
	for reason, fault := range map[string]testenv.Option{
		agonesv1.ReasonProgressDeadlineExceeded: testenv.Annotate(devenv.ReadyDelay, "never"),
		agonesv1.ReasonCrashLoop: func(spec *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
			testenv.Annotate(devenv.Exit, "3")(spec, pod)
			testenv.Annotate(devenv.ReadyDelay, "never")(spec, pod)
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		},
	} {
		t.Run(reason, func(t *testing.T) {
			env := testenv.Simulated(t)
			fleet := fleetOnV1(env, 8)
			good, first := env.Servers(names.Ready), fleetSets(env, 1)[0]
			env.Edit(fleet, func() {
				fleetBuild(fleet, "bad", fault)
				metav1.SetMetaDataAnnotation(&fleet.ObjectMeta, agonesv1.ProgressDeadlineAnnotation, "1s")
			})
			fleetAwait(env, fleet, agonesv1.ConditionStalled, reason)
			assert.EqualValues(t, 2, fleet.Status.Revision)

			revisions := fleetRevisions(env)
			require.Len(t, revisions, 2)
			env.Edit(fleet, func() { fleet.Spec.Template = revisions[1] })
			fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
			assert.Equal(t, fleetNames(good), fleetNames(env.Servers(names.Ready)))
			assert.Equal(t, first.UID, fleetSets(env, 1)[0].UID)
			env.Await(fleet, func(c *assert.CollectT) { require.EqualValues(c, 3, fleet.Status.Revision) })
			assert.Equal(t, map[int64]agonesv1.GameServerTemplateSpec{2: revisions[2], 3: revisions[1]}, fleetRevisions(env))
		})
	}
}

func fleetRevisions(env *testenv.Env) map[int64]agonesv1.GameServerTemplateSpec {
	var list appsv1.ControllerRevisionList
	require.NoError(env.T, env.Client.List(env.T.Context(), &list, client.InNamespace(env.Namespace)))
	templates := map[int64]agonesv1.GameServerTemplateSpec{}
	for _, revision := range list.Items {
		var template agonesv1.GameServerTemplateSpec
		require.NoError(env.T, json.Unmarshal(revision.Data.Raw, &template))
		templates[revision.Revision] = template
	}
	return templates
}

func TestOnlyTheRecentRevisionsAreKept(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := fleetOnV1(env, 0)
	const last = agonesv1.RevisionHistoryLimit + 2
	for revision := int64(2); revision <= last; revision++ {
		env.Edit(fleet, func() { fleetBuild(fleet, fmt.Sprint("v", revision)) })
		testenv.Eventually(t, func(c *assert.CollectT) { require.Contains(c, fleetRevisions(env), revision) })
	}
	env.Await(fleet, func(c *assert.CollectT) { require.EqualValues(c, last, fleet.Status.Revision) })
	assert.Len(t, fleetRevisions(env), agonesv1.RevisionHistoryLimit)
	assert.Equal(t, "v3", fleetRevisions(env)[3].Labels["build"])
	fleetSets(env, 1)
}

func TestRecreateReplacesEveryIdleServerWithoutASurge(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := fleetOnV1(env, 6)
	fleetMatches(env, 2)
	idle := env.Servers(names.Ready)
	record := fleetRecorder(env)
	env.Edit(fleet, func() { fleetBuild(fleet, "v2").Spec.Strategy = agonesv1.Strategy{Type: agonesv1.Recreate} })
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonMatchesFinishing)
	assert.Equal(t, map[string]int{"v1": 2, "v2": 4}, fleetCountByBuild(env.Servers("")))
	assert.Equal(t, 6, record().MostLive)
	assert.Contains(t, env.AwaitEvent(idle[0].Name, names.CauseRollout).Message, "revision 2 in place of revision 1")
}

func TestAServerThatIsNeverIdleForLongIsReplacedWithoutChurn(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := fleetOnV1(env, 1, testenv.Annotate(devenv.MatchLength, "100ms"), testenv.Annotate(devenv.MatchEnd, "Ready"))
	old, record, allocator := env.Servers("")[0], fleetRecorder(env), env.Allocator(0)
	env.Edit(fleet, func() { fleetBuild(fleet, "v2", testenv.Annotate(devenv.ReadyDelay, "1s")) })

	request := env.Request(map[string]string{"build": "v1"})
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, _ = allocator.Allocate(t.Context(), request) // It is refused during each match.
		require.NotContains(c, fleetNames(env.Servers("")), old.Name)
	})
	assert.Equal(t, map[string]int{"v2": 1}, fleetCountByBuild(env.AwaitServers(1, names.Ready)))
	assert.LessOrEqual(t, record().Created, 2)
	assert.Empty(t, record().CutShort)
}

func TestOneTemplateGetsOneSetWhateverHappensMeanwhile(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	fleet := fleetOnV1(env, 20)
	record := fleetRecorder(env)
	env.Edit(fleet, func() { fleetBuild(fleet, "v2", testenv.Annotate(devenv.ReadyDelay, "300ms")) })
	for i := range 5 {
		env.Edit(fleet, func() { metav1.SetMetaDataAnnotation(&fleet.ObjectMeta, "touched", fmt.Sprint(i)) })
	}
	env.Restart(syscall.SIGTERM, "fleet-0")
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	set := fleetSets(env, 1)[0]
	assert.Equal(t, 20, record().Created)
	assert.LessOrEqual(t, record().MostLive, 25)

	// A duplicate with a server of its own. It is no part of the Fleet until that is Ready.
	duplicate := &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{Name: "duplicate", Labels: set.Labels}, Spec: set.Spec}
	duplicate.Spec.Replicas = 1
	env.Create(duplicate)
	env.AwaitServers(21, names.Ready)
	env.Edit(duplicate, func() { duplicate.OwnerReferences = set.OwnerReferences })
	env.AwaitGone(duplicate)
	assert.Equal(t, set.UID, fleetSets(env, 1)[0].UID)
	env.AwaitServers(20, "")
}

func TestSetsThatAgonesMadeAreTakenOverWithoutARollout(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	sets := map[string]*agonesv1.GameServerSet{}
	for build, replicas := range map[string]int32{"v1": 1, "v2": 3} {
		set := &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{GenerateName: "arena-", Labels: map[string]string{names.FleetLabel: "arena"}}}
		set.Spec.Replicas, set.Spec.Template = replicas, fleetBuild(&agonesv1.Fleet{}, build).Spec.Template
		env.Create(set)
		sets[build] = set
	}
	for _, gs := range env.AwaitServers(4, names.Ready) {
		if gs.Labels["build"] == "v1" {
			fleetEnter(env, gs, names.Allocated)
		}
	}
	record := fleetRecorder(env)

	resume := env.Stop(syscall.SIGTERM, "fleet-0")
	before := fleetPastAdmission(env)
	// The same meaning as the set's template, in other words.
	fleet := fleetBuild(testenv.Fleet("arena", 4), "v2", func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Container, spec.Ports[0].PortPolicy = "game", agonesv1.Dynamic
	})
	fleet.Namespace = env.Namespace
	require.NoError(t, before.Create(t.Context(), fleet))
	for set := range maps.Values(sets) {
		owned := set.DeepCopy()
		owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(fleet, agonesv1.GroupVersion.WithKind("Fleet"))}
		require.NoError(t, before.Patch(t.Context(), owned, client.MergeFrom(set)))
	}
	resume()

	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonMatchesFinishing)
	env.Await(fleet, func(c *assert.CollectT) { require.EqualValues(c, 2, fleet.Status.Revision) })
	assert.Equal(t, fleetRecord{MostLive: 4, FewestReady: 3}, record())
	assert.Equal(t, "v1", fleetRevisions(env)[1].Labels["build"])
	fleetSets(env, 2)
}
