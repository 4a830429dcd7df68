package controller

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

func TestABusyFleetIsPublishedOnceASecondAndAQuietOneAtOnce(t *testing.T) {
	p, now := newPace(), time.Now()
	published := 0
	for end := now.Add(time.Minute); now.Before(end); published++ {
		delay, _ := p.schedule("busy", now)
		_, again := p.schedule("busy", now)
		assert.False(t, again)
		assert.Equal(t, published >= publishBurst, delay > gatherTime, published)
		now = now.Add(delay)
		p.begin("busy")
		assert.Zero(t, p.charge("busy", false, now))
	}
	assert.InDelta(t, 60+publishBurst, published, 1)

	delay, _ := p.schedule("busy", now.Add(publishBurst*publishInterval))
	assert.Equal(t, gatherTime, delay)
}

func TestManyFleetsShareOneBudget(t *testing.T) {
	p, now := newPace(), time.Now()
	var wait time.Duration
	for i := range totalPublishBurst + 3*totalPublishRate {
		wait = p.charge(types.UID(strconv.Itoa(i)), false, now)
		assert.Equal(t, i >= totalPublishBurst, wait > 0, i)
	}
	assert.InDelta(t, 3, wait.Seconds(), 0.01)
}

func TestEditsHaveABudgetOfTheirOwn(t *testing.T) {
	p, now := newPace(), time.Now()
	for i := range totalPublishBurst {
		assert.Zero(t, p.charge(types.UID(strconv.Itoa(i)), false, now))
	}
	for i := range totalPublishBurst + 1 {
		assert.Equal(t, i == totalPublishBurst, p.charge(types.UID(strconv.Itoa(i)), true, now) > 0, i)
	}
}

// statusLog is a client that passes on the name of each object whose status is updated.
type statusLog struct {
	client.Client
	written chan string
}

func (s statusLog) Status() client.SubResourceWriter { return statusWriter{written: s.written} }

type statusWriter struct {
	client.SubResourceWriter
	written chan string
}

func (s statusWriter) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	s.written <- object.GetName()
	return nil
}

func TestAnEditIsAnsweredWhileRoutineStatusesWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fleets = 500
		written := make(chan string, 2*fleets)
		c := New(Options{Client: statusLog{written: written}, Events: &record.FakeRecorder{}})
		for _, l := range []lane{c.growing, c.shrinking, c.publishing} {
			defer l.ShutDown()
		}
		c.roster = roster.New(time.Now(), nil, c.changed)
		c.pace.total.AllowN(time.Now(), totalPublishBurst)
		see := func(name string, generation int64) {
			fleet := &agonesv1.Fleet{}
			fleet.Name, fleet.UID, fleet.Status.ObservedGeneration = name, types.UID(name), 1
			fleet.Generation, fleet.ResourceVersion = generation, strconv.FormatInt(generation, 10)
			c.with(func(r *roster.Roster, now time.Time) { r.SeeFleet(fleet, now) })
		}
		go c.publishing.work(t.Context(), c.namespaceOf)
		start := time.Now()
		for n := range fleets {
			see(strconv.Itoa(n), 1)
		}
		time.Sleep(gatherTime)
		see("edited", 1)
		time.Sleep(2 * gatherTime)

		see("edited", 2)
		editedAt := time.Now()
		for range fleets + 1 {
			if <-written == "edited" {
				assert.LessOrEqual(t, time.Since(editedAt), publishInterval)
			}
		}
		assert.InDelta(t, fleets/totalPublishRate, time.Since(start).Seconds(), 0.1)
	})
}
