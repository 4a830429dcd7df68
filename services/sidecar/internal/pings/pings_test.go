package pings

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

var policy = &healthv1.HealthPolicy{InitialDelaySeconds: 5, PeriodSeconds: 5, FailureThreshold: 3}

func TestDeadline(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	for name, c := range map[string]struct {
		Evidence
		want time.Time
	}{
		"a game that has not started":  {Evidence{Policy: policy, ListeningSince: at(1)}, time.Time{}},
		"no server yet":                {Evidence{FirstPing: at(1), LastPing: at(1)}, time.Time{}},
		"disabled":                     {Evidence{Policy: &healthv1.HealthPolicy{Disabled: true, PeriodSeconds: 1, FailureThreshold: 1}, StartedAt: at(1)}, time.Time{}},
		"never pinged":                 {Evidence{Policy: policy, StartedAt: at(90)}, at(111)},
		"a ping within the delay":      {Evidence{Policy: policy, StartedAt: at(90), FirstPing: at(91), LastPing: at(91)}, at(111)},
		"a later ping":                 {Evidence{Policy: policy, StartedAt: at(90), FirstPing: at(91), LastPing: at(200)}, at(215)},
		"health has not said":          {Evidence{Policy: policy, FirstPing: at(10), LastPing: at(10)}, at(30)},
		"pings of an earlier run":      {Evidence{Policy: policy, StartedAt: at(90), LastPing: at(10)}, at(111)},
		"a sidecar that has restarted": {Evidence{Policy: policy, StartedAt: at(90), ListeningSince: at(3600)}, at(3620)},
	} {
		got, ok := Deadline(c.Evidence)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, !c.want.IsZero(), ok, name)
	}

	huge := &healthv1.HealthPolicy{InitialDelaySeconds: math.MaxInt32, PeriodSeconds: math.MaxInt32, FailureThreshold: math.MaxInt32}
	got, _ := Deadline(Evidence{Policy: huge, StartedAt: at(1)})
	assert.Greater(t, got.Year(), 2100, "the largest settings do not overflow")
}

// trial runs a judge on a virtual clock.
func trial(t *testing.T, run func(t *testing.T, j *Judge, after func(time.Duration) []*healthv1.Change_MissedPings)) {
	synctest.Test(t, func(t *testing.T) {
		var verdicts []*healthv1.Change_MissedPings
		j := NewJudge(func(verdict *healthv1.Change_MissedPings) { verdicts = append(verdicts, verdict) })
		j.SetPolicy(policy)
		run(t, j, func(d time.Duration) []*healthv1.Change_MissedPings {
			time.Sleep(d)
			synctest.Wait()
			return verdicts
		})
	})
}

func running() *healthv1.Game { return &healthv1.Game{StartedAt: timestamppb.Now()} }

func TestASlowImagePullIsNotFailedHealth(t *testing.T) {
	trial(t, func(t *testing.T, j *Judge, after func(time.Duration) []*healthv1.Change_MissedPings) {
		j.SetGame(&healthv1.Game{})
		require.Empty(t, after(90*time.Second))
		j.SetGame(running())
		for range 100 {
			require.Empty(t, after(2*time.Second))
			j.Ping()
		}
		require.Empty(t, after(14*time.Second))
		verdicts := after(time.Hour)
		require.Len(t, verdicts, 1, "one silence gets one verdict")
		assert.Equal(t, 15*time.Second, verdicts[0].GetSilence().AsDuration())
	})
}

func TestEachRunOfTheGameIsJudgedFromItsOwnStart(t *testing.T) {
	trial(t, func(t *testing.T, j *Judge, after func(time.Duration) []*healthv1.Change_MissedPings) {
		j.SetGame(running())
		j.Ping()
		j.SetGame(&healthv1.Game{})
		require.Empty(t, after(5*time.Minute), "a game in back-off cannot ping")

		second := running()
		j.SetGame(second)
		require.Empty(t, after(20*time.Second))
		verdicts := after(time.Second)
		require.Len(t, verdicts, 1)
		assert.Equal(t, second.GetStartedAt().AsTime(), verdicts[0].GetGameStartedAt().AsTime())
	})
}

func TestAPassingReportThatTheGameIsNotRunningLosesNoPing(t *testing.T) {
	trial(t, func(t *testing.T, j *Judge, after func(time.Duration) []*healthv1.Change_MissedPings) {
		game := running()
		j.SetGame(game)
		for range 20 {
			after(5 * time.Second)
			j.Ping()
		}
		j.SetGame(&healthv1.Game{})
		j.SetGame(game)
		assert.Empty(t, after(10*time.Second))
	})
}

func TestASidecarThatWasPausedBlamesNobody(t *testing.T) {
	trial(t, func(t *testing.T, j *Judge, _ func(time.Duration) []*healthv1.Change_MissedPings) {
		j.SetGame(running())
		assert.Nil(t, j.decide(time.Now().Add(time.Minute)))
	})
}
