package controller

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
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
		assert.Zero(t, p.charge("busy", now))
	}
	assert.InDelta(t, 60+publishBurst, published, 1)

	delay, _ := p.schedule("busy", now.Add(publishBurst*publishInterval))
	assert.Equal(t, gatherTime, delay)
}

func TestManyFleetsShareOneBudget(t *testing.T) {
	p, now := newPace(), time.Now()
	var wait time.Duration
	for i := range totalPublishBurst + 3*totalPublishRate {
		wait = p.charge(types.UID(strconv.Itoa(i)), now)
		assert.Equal(t, i >= totalPublishBurst, wait > 0, i)
	}
	assert.InDelta(t, 3, wait.Seconds(), 0.01)
}
