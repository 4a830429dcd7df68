package roster_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

func settled(t *testing.T, size int32, edits ...func(*agonesv1.Fleet)) *world {
	w := newWorld(t, size, edits...)
	w.settle()
	w.created = 0
	return w
}

func (w *world) condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(w.status().Conditions, kind)
}

func hang(*roster.Facts) {}

func TestASlowRolloutKeepsTheReadyPoolOfABusyFleet(t *testing.T) {
	w := settled(t, 350, rolling("10%", "10%"))
	w.allocate(330)
	w.edit(build("v2"))
	for range 300 {
		w.run(time.Second, func(s *roster.Facts) {
			if w.now.Sub(s.CreationTimestamp.Time) >= 2*time.Minute {
				w.start(s)
			}
		})
		require.GreaterOrEqual(t, w.count(in(names.Ready)), 18)
		require.Equal(t, metav1.ConditionFalse, w.condition(agonesv1.ConditionStalled).Status)
	}
	assert.Equal(t, 20, w.count(in(names.Ready), of("v2")))
	assert.Equal(t, 330, w.count(of("v1")))
	assert.Equal(t, agonesv1.ReasonMatchesFinishing, w.condition(agonesv1.ConditionProgressing).Reason)
}

func TestABuildThatIsNeverReadyStallsWhileTheOldOneKeepsServing(t *testing.T) {
	w := settled(t, 20)
	w.edit(build("hangs"))
	w.run(6*time.Minute, hang)
	assert.Equal(t, 20, w.count(in(names.Ready), of("v1")))
	assert.Equal(t, 5, w.count(of("hangs")))
	assert.Equal(t, agonesv1.ReasonProgressDeadlineExceeded, w.condition(agonesv1.ConditionStalled).Reason)

	for range 10 {
		for _, s := range w.list(in(names.Ready))[:5] {
			w.enter(s, names.Allocated, "")
			w.enter(s, names.Shutdown, names.CauseSDKShutdown)
		}
		w.run(2*time.Second, func(s *roster.Facts) {
			if of("v1")(s) {
				w.start(s)
			}
		})
	}
	assert.Equal(t, 15, w.count(in(names.Ready), of("v1")), "the pool less what may be unavailable")
}

func TestFailingServersAreTriedSlowlyAndRecoverQuickly(t *testing.T) {
	refuse := func(w *world, s *roster.Facts) {
		w.write(s, func(s *roster.Facts) {
			s.State, s.Cause, s.Message = names.Error, names.CausePodRefused, "exceeded quota: pods"
		})
	}
	for name, fault := range map[string]struct {
		fate   func(*world, *roster.Facts)
		reason string
	}{
		"a quota of 5": {func(w *world, s *roster.Facts) {
			if w.count(in(names.Ready)) < 5 {
				w.start(s)
			} else {
				refuse(w, s)
			}
		}, agonesv1.ReasonPodRefused},
		"a crash at once": {func(w *world, s *roster.Facts) { w.enter(s, names.Unhealthy, names.CauseCrash) }, agonesv1.ReasonCrashLoop},
		"a clean exit":    {func(w *world, s *roster.Facts) { w.enter(s, names.Shutdown, names.CauseCleanExit) }, agonesv1.ReasonCrashLoop},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 50)
			w.run(10*time.Minute, func(s *roster.Facts) { fault.fate(w, s) })
			assert.Less(t, w.created, 150)
			assert.Equal(t, fault.reason, w.condition(agonesv1.ConditionStalled).Reason)

			w.run(25*time.Second, w.start)
			assert.Equal(t, 50, w.count(in(names.Ready)))
			assert.Equal(t, metav1.ConditionFalse, w.condition(agonesv1.ConditionStalled).Status)
		})
	}
}

func TestABuildThatCrashesJustAfterReadyBacksOffToo(t *testing.T) {
	w := newWorld(t, 10)
	w.run(10*time.Minute, func(s *roster.Facts) {
		w.start(s)
		w.enter(w.servers[s.Name], names.Unhealthy, names.CauseCrash)
	})
	assert.Less(t, w.created, 100)

	w.run(time.Minute, w.start)
	assert.Equal(t, 10, w.count(in(names.Ready)))
}

func TestARolloutMakesRoomWhenThereIsNone(t *testing.T) {
	w := settled(t, 8)
	w.edit(build("v2"))
	w.run(time.Minute, func(s *roster.Facts) {
		if w.count(in(names.Ready)) < 8 {
			w.start(s)
		} else if s.Cause == "" {
			w.enter(s, names.Starting, names.CauseUnschedulable)
		}
	})
	assert.Equal(t, 8, w.count(in(names.Ready), of("v2")))
}

func TestARolloutWithRoomForOneServerSpendsItOnceAtTheDeadline(t *testing.T) {
	for lack, noRoom := range map[string]func(*roster.Facts){
		"node": func(s *roster.Facts) { s.State, s.Cause = names.Starting, names.CauseUnschedulable },
		"quota": func(s *roster.Facts) {
			s.State, s.Cause, s.Message = names.Error, names.CausePodRefused, "exceeded quota: pods"
		},
	} {
		for next, survivor := range map[string]string{"v2": "v2", "fits-nowhere": "v1"} {
			t.Run(lack+"/"+next, func(t *testing.T) {
				w := settled(t, 3)
				w.allocate(2)
				w.edit(build(next))
				fate := func(s *roster.Facts) {
					if w.count(in(names.Ready)) == 0 && !of("fits-nowhere")(s) {
						w.start(s)
					} else if s.Cause == "" {
						w.write(s, noRoom)
					}
				}
				w.run(5*time.Minute, fate)
				require.Empty(t, w.retired)

				w.run(70*time.Second, fate)
				require.Equal(t, 1, w.count(in(names.Ready), of(survivor)))
				w.run(20*time.Minute, fate)
				assert.Len(t, w.retired, 1)
				assert.Equal(t, 1, w.count(in(names.Ready), of(survivor)))
				assert.Equal(t, 2, w.count(in(names.Allocated)))
			})
		}
	}
}

// startOnlyV1 is the fate of servers in a cluster that has room for no other build.
func (w *world) startOnlyV1(s *roster.Facts) {
	if of("v1")(s) {
		w.start(s)
	} else if s.Cause == "" {
		w.enter(s, names.Starting, names.CauseUnschedulable)
	}
}

func (w *world) changeLeader() {
	w.restart()
	w.changed = true
}

func TestGivingWayOutlastsAChangeOfLeader(t *testing.T) {
	for _, after := range []time.Duration{0, 30 * time.Second, time.Minute, 2 * time.Minute} {
		t.Run(after.String(), func(t *testing.T) {
			w := settled(t, 1)
			w.edit(build("fits-nowhere"))
			w.run(5*time.Minute+time.Second+after, w.startOnlyV1)
			require.Len(t, w.retired, 1)

			w.changeLeader()
			w.run(70*time.Second, w.startOnlyV1)
			require.Equal(t, 1, w.count(in(names.Ready), of("v1")))
			w.run(20*time.Minute, w.startOnlyV1)
			assert.Len(t, w.retired, 1)

			// A match keeps the set of the rollout that is undone.
			w.write(w.list(of("fits-nowhere"))[0], func(s *roster.Facts) { s.State, s.Cause = names.Allocated, "" })
			w.edit(build("v1"), replicas(2))
			w.work()
			require.Len(t, w.sets, 2)
			for _, set := range w.sets {
				assert.NotContains(t, set.Annotations, "stadion.dev/gave-way", "the next rollout may ask again")
			}
		})
	}
}

func TestNoServerGivesWayUntilThatIsStored(t *testing.T) {
	w := settled(t, 1)
	w.edit(build("fits-nowhere"))
	w.setsReadOnly = true
	w.run(10*time.Minute, w.startOnlyV1)
	require.Empty(t, w.retired)

	w.setsReadOnly, w.changed = false, true
	w.work()
	assert.Len(t, w.retired, 1)
}

func TestAnEmptyStandInOutlastsAChangeOfLeader(t *testing.T) {
	w := settled(t, 1)
	w.edit(build("fits-nowhere"))
	w.work()
	w.remove(w.list(of("v1"))[0])
	w.changeLeader()
	w.run(time.Minute, w.startOnlyV1)
	assert.Equal(t, 1, w.count(in(names.Ready), of("v1")))
}

func TestCreationPausesAtFiveThousandServersThatAreNotReady(t *testing.T) {
	w := newWorld(t, 5001)
	w.work()
	require.Equal(t, 5000, w.created)
	w.start(w.list(anyServer)[0])
	w.work()
	assert.Equal(t, 5001, w.created)
}

func TestADrainReplacesFirstButDoesNotWaitForEver(t *testing.T) {
	w := settled(t, 9)
	onA := func(s *roster.Facts) bool { return s.Node == "a" }
	displaced := w.count(onA)
	require.NotZero(t, displaced)

	w.drain("a", true)
	w.run(4*time.Minute, hang)
	assert.Equal(t, displaced, w.count(isStarting))
	assert.Equal(t, 9, w.count(in(names.Ready)))

	w.run(2*time.Minute, hang)
	assert.Zero(t, w.count(onA))
	assert.Equal(t, names.CauseNodeDrain, w.retired[0].Cause)
}

func TestAServerThatToleratesADrainIsNotReplacedForEver(t *testing.T) {
	w := settled(t, 0)
	w.drain("a", true)
	w.edit(replicas(2))
	w.run(time.Minute, func(s *roster.Facts) { w.write(s, func(s *roster.Facts) { s.State, s.Node = names.Ready, "a" }) })
	assert.Equal(t, 2, w.count(anyServer))
	assert.LessOrEqual(t, w.created, 6)
}

func TestAServerWithAnOutdatedSidecarIsReplacedFirst(t *testing.T) {
	w := settled(t, 2)
	w.write(w.list(anyServer)[0], func(s *roster.Facts) { s.Outdated = true })
	w.run(time.Hour, hang)
	require.Empty(t, w.retired)

	w.settle()
	require.Len(t, w.retired, 1)
	assert.Equal(t, names.CauseSidecarUpgrade, w.retired[0].Cause)
}

// The game calls Ready after each match, and is given the next one at once.
func TestAReusedServerIsReplacedWithoutChurn(t *testing.T) {
	for name, displace := range map[string]func(*world, *roster.Facts){
		"sidecar": func(w *world, s *roster.Facts) { w.write(s, func(s *roster.Facts) { s.Outdated = true }) },
		"drain":   func(w *world, s *roster.Facts) { w.drain(s.Node, true) },
		"rollout": func(w *world, _ *roster.Facts) { w.edit(build("v2")) },
	} {
		for _, match := range []time.Duration{time.Second, time.Minute} {
			t.Run(fmt.Sprint(name, " ", match), func(t *testing.T) {
				w := settled(t, 1)
				reused := w.list(anyServer)[0]
				displace(w, reused)
				w.work()
				slowly := func(s *roster.Facts) {
					if w.now.Sub(s.CreationTimestamp.Time) > 5*time.Second {
						w.start(s)
					}
				}
				for matches := 0; w.servers[reused.Name] != nil; matches++ {
					require.Less(t, matches, 10, "it is never replaced, at the cost of %d servers", w.created)
					w.enter(w.servers[reused.Name], names.Allocated, "")
					w.run(match, slowly)
					w.enter(w.servers[reused.Name], names.Ready, "")
					w.work()
				}
				assert.LessOrEqual(t, w.created, 2)
				assert.Equal(t, 1, w.count(anyServer))
				assert.Equal(t, 1, w.count(in(names.Ready)))
			})
		}
	}
}

func TestAReplacementWaitsForAReusedServerOnlyWhileTheSizeHasRoomForIt(t *testing.T) {
	w := settled(t, 1)
	reused := w.list(anyServer)[0].Name
	w.write(w.servers[reused], func(s *roster.Facts) { s.Outdated = true })
	w.reuse(reused)
	w.settle()
	assert.Equal(t, 1, w.count(in(names.Ready)))
	assert.Equal(t, agonesv1.ReasonSettled, w.condition(agonesv1.ConditionProgressing).Reason)

	w.edit(replicas(0))
	w.settle()
	assert.Equal(t, 1, w.count(anyServer))
	assert.Equal(t, 1, w.count(isInUse))
}

// reuse has a Ready server play a match, come back, and begin another.
func (w *world) reuse(name string) {
	for _, state := range []string{names.Allocated, names.Ready, names.Allocated} {
		w.enter(w.servers[name], state, "")
		w.work()
	}
}

func TestTheOldBuildStandsInThoughItsServersAreReused(t *testing.T) {
	w := settled(t, 8)
	w.edit(build("fits-nowhere"))
	w.run(time.Minute, w.startOnlyV1)
	for _, s := range w.list(in(names.Ready)) {
		w.reuse(s.Name)
	}
	require.Equal(t, 6, w.count(isInUse))

	w.run(10*time.Second, w.startOnlyV1)
	assert.Equal(t, 1, w.count(in(names.Ready), of("v1")), "the pool less what may be unavailable")
}

func TestAnUndoKeepsNoReplacementForAReusedServer(t *testing.T) {
	w := settled(t, 4)
	w.edit(build("hangs"))
	w.work()
	for _, s := range w.list(in(names.Ready))[:2] {
		w.reuse(s.Name)
	}
	w.edit(build("v1"))
	w.settle()
	w.edit(replicas(2))
	w.settle()
	assert.Equal(t, 2, w.count(anyServer))
}

func TestOverflowMarksOnlyTheMatchesBeyondTheSize(t *testing.T) {
	w := settled(t, 5)
	marked := func(s *roster.Facts) bool { _, found := s.Labels["leaving"]; return found }
	w.allocate(5)
	w.edit(replicas(2), func(f *agonesv1.Fleet) {
		f.Spec.AllocationOverflow = &agonesv1.AllocationOverflow{Labels: map[string]string{"leaving": ""}}
	})
	w.settle()
	assert.Equal(t, 3, w.count(marked))

	w.edit(replicas(1))
	w.settle()
	assert.Equal(t, 4, w.count(marked))

	w.edit(build("v2"))
	w.settle()
	assert.Equal(t, 5, w.count(marked))
}

var rooms = roster.ValueKey{Kind: roster.Counter, Name: "rooms"}

func withRooms(capacity int64) func(*agonesv1.Fleet) {
	return func(f *agonesv1.Fleet) {
		f.Spec.Template.Spec.Counters = map[string]agonesv1.CounterStatus{rooms.Name: {Capacity: capacity}}
	}
}

func TestScaleDownOrder(t *testing.T) {
	// The servers, oldest first.
	layout := []struct {
		state, node string
		count       int64
	}{
		{names.Ready, "a", 5}, {names.Ready, "a", 9}, {names.Allocated, "a", 0},
		{names.Ready, "b", 1}, {names.Ready, "b", 7}, {names.Scheduled, "a", 0},
	}
	byRooms := func(order string) []agonesv1.Priority {
		return []agonesv1.Priority{{Type: rooms.Kind, Key: "absent"}, {Type: rooms.Kind, Key: rooms.Name, Order: order}}
	}
	for name, c := range map[string]struct {
		scheduling string
		priorities []agonesv1.Priority
		counts     []int64
	}{
		"Packed empties the emptiest node":  {agonesv1.Packed, nil, []int64{0, 1, 7, 5, 9}},
		"Packed has priorities in a node":   {agonesv1.Packed, byRooms(agonesv1.Ascending), []int64{0, 7, 1, 9, 5}},
		"Distributed takes the oldest":      {agonesv1.Distributed, nil, []int64{0, 5, 9, 1, 7}},
		"Distributed puts priorities first": {agonesv1.Distributed, byRooms(agonesv1.Descending), []int64{0, 1, 5, 7, 9}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 6, withRooms(10), func(f *agonesv1.Fleet) { f.Spec.Scheduling, f.Spec.Priorities = c.scheduling, c.priorities })
			w.work()
			counts := map[string]int64{}
			for i, s := range w.list(anyServer) {
				counts[s.Name] = layout[i].count
				w.write(s, func(s *roster.Facts) {
					s.State, s.Node, s.CreationTimestamp = layout[i].state, layout[i].node, metav1.Unix(int64(i), 0)
					s.Values = []roster.Value{{ValueKey: rooms, Amount: roster.Amount{Count: layout[i].count, Capacity: 10}}}
				})
			}
			w.work()

			var told, removed []int64
			for _, run := range w.roster.Tally(fleetUID).Counters[rooms.Name].Removable {
				told = append(told, run.Count)
			}
			for size := range int32(6) {
				w.edit(replicas(5 - size))
				w.work()
			}
			for _, retirement := range w.retired {
				removed = append(removed, counts[retirement.Name])
			}
			assert.Equal(t, c.counts, removed)
			assert.Equal(t, c.counts, told, "the order that the autoscaler is told")
		})
	}
}

func TestTotalsStopAtTheLargestNumberAndComeBack(t *testing.T) {
	w := settled(t, 3, withRooms(math.MaxInt64))
	assert.Equal(t, int64(math.MaxInt64), w.status().Counters[rooms.Name].Capacity)

	w.edit(replicas(0))
	w.settle()
	assert.Equal(t, map[string]agonesv1.AggregatedStatus{rooms.Name: {}}, w.status().Counters)
}

func TestATallyListsABoundedNumberOfRunsAndForgetsKeysThatNoServerHas(t *testing.T) {
	const keys, runsPerKey = 1024, 8
	for _, size := range []int32{runsPerKey, runsPerKey + 1} {
		w := settled(t, size)
		for i, s := range w.list(anyServer) {
			w.write(s, func(s *roster.Facts) {
				s.Values = nil
				for key := range keys - 1 { // The template's players are a key too.
					s.Values = append(s.Values, roster.Value{
						ValueKey: roster.ValueKey{Kind: roster.List, Name: fmt.Sprintf("%04d", key)}, Amount: roster.Amount{Count: int64(i)},
					})
				}
			})
		}
		assert.Len(t, w.tally().Lists["0500"].Removable, runsPerKey)

		w.edit(replicas(0))
		assert.Empty(t, w.tally().Lists)
	}
}

func TestALongOverflowMarkIsRecognisedThoughItIsNotKept(t *testing.T) {
	long := strings.Repeat("x", 50<<10)
	for value, toMark := range map[string]int{long: 0, long + "y": 1} {
		w := settled(t, 1)
		idle := w.list(anyServer)[0]
		gs := w.sets[idle.Set].NewGameServer()
		gs.Name, gs.UID, gs.Annotations["notice"] = idle.Name, idle.UID, value
		assert.Empty(t, roster.FactsOf(gs).Annotations)

		gs.Status.State = names.Allocated
		match := roster.FactsOf(gs)
		assert.Less(t, len(match.Annotations["notice"]), 64)
		w.write(match, hang)
		w.edit(replicas(0), func(f *agonesv1.Fleet) {
			f.Spec.AllocationOverflow = &agonesv1.AllocationOverflow{Annotations: map[string]string{"notice": long}}
		})
		w.deliverAll()
		assert.Len(t, w.roster.Shrink(fleetUID, w.now).Mark, toMark)
	}
}

func TestAFleetThatCannotBeReadIsLeftAlone(t *testing.T) {
	w := settled(t, 3)
	w.edit(replicas(0), func(f *agonesv1.Fleet) { f.DecodeError = "spec.replicas: not a number" })
	w.settle()
	assert.Equal(t, 3, w.count(in(names.Ready)))
	assert.Equal(t, agonesv1.ReasonInvalidSpec, w.condition(agonesv1.ConditionStalled).Reason)
}

func TestTheLastGoodRevisionStandsInForABuildThatCrashesAfterItsRollout(t *testing.T) {
	w := settled(t, 4, rolling("99%", "25%"))
	w.edit(build("v2"))
	w.run(3*time.Second, w.start)
	require.Zero(t, w.count(of("v1")))

	for range 10 {
		for _, s := range w.list(of("v2"), in(names.Ready)) {
			w.enter(s, names.Unhealthy, names.CauseCrash)
		}
		w.run(3*time.Second, w.start)
	}
	assert.GreaterOrEqual(t, w.count(in(names.Ready), of("v1")), 2)
}

func TestAnOwnerReferenceFromAnotherNamespaceCountsForNothing(t *testing.T) {
	w := settled(t, 2)
	server := *w.list(anyServer)[0]
	set := w.sets[server.Set].DeepCopy()
	server.Namespace, server.UID, server.State = "elsewhere", "copy", names.Allocated
	w.roster.SeeServer(&server, true, w.now)

	set.Namespace, set.UID = "elsewhere", "copied-set"
	w.roster.SeeSet(set, w.now)
	another := server
	another.Name, another.UID, another.Set = "another", "another", set.UID
	w.roster.SeeServer(&another, true, w.now)

	w.settle()
	assert.Empty(t, w.retired)
	assert.EqualValues(t, 2, w.status().Replicas)
}
