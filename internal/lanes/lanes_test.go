package lanes

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestAKeyWhoseJobsHangLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, release := New(2, 4), make(chan struct{})
		var started atomic.Int32
		for range 10 {
			l.Go("stuck", func() { started.Add(1); <-release })
		}
		synctest.Wait()
		assert.EqualValues(t, 2, started.Load())

		ran := false
		l.Do("sound", func() { ran = true })
		assert.True(t, ran)

		close(release)
		synctest.Wait()
		assert.EqualValues(t, 10, started.Load())
		assert.Empty(t, l.lanes)
	})
}

func TestAllKeysTogetherKeepToTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, release := New(2, 4), make(chan struct{})
		var started atomic.Int32
		for n := range 5 {
			l.Go(strconv.Itoa(n), func() { started.Add(1); <-release })
		}
		synctest.Wait()
		assert.EqualValues(t, 4, started.Load())
		close(release)
		synctest.Wait()
		assert.EqualValues(t, 5, started.Load())
	})
}

func TestJobsOfOneKeyStartInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(1, 1)
		var order []int
		for n := range 4 {
			l.Go("key", func() { order = append(order, n) })
		}
		synctest.Wait()
		assert.Equal(t, []int{0, 1, 2, 3}, order)
	})
}
