package remote

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func takeAll(s *slots, namespace string) (taken int) {
	for s.take(namespace) == nil {
		taken++
	}
	return taken
}

func TestANamespaceTakesAtMostHalfOfTheModulesThatAreLeft(t *testing.T) {
	var s slots
	var shares []int
	for _, namespace := range []string{"a", "b", "c", "d", "e", "f"} {
		shares = append(shares, takeAll(&s, namespace))
	}
	assert.Equal(t, []int{16, 8, 4, 2, 1, 1}, shares)
	assert.ErrorContains(t, s.take("g"), "which is the limit")

	s.give("a")
	assert.ErrorContains(t, s.take("a"), "its share")
	assert.NoError(t, s.take("g"))
}

func TestAModuleIsFetchedOnlyWithASlotAndAFailureGivesItBack(t *testing.T) {
	var fetches atomic.Int32
	spec := moduleAt(serve(t, func(http.ResponseWriter, *http.Request) { fetches.Add(1) }), strings.Repeat("0", 64))

	taken := takeAll(&moduleSlots, question.Fleet.Namespace)
	assert.ErrorContains(t, askOnce(t, spec).Err, "its share")
	assert.Zero(t, fetches.Load())

	for range taken {
		moduleSlots.give(question.Fleet.Namespace)
	}
	assert.ErrorContains(t, askOnce(t, spec).Err, "SHA-256")
	assert.Empty(t, moduleSlots.held)
}
