package controller

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/services/fleet/internal/roster"
)

func TestFleetsWhoseStepsHangHoldUpNoOtherNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		l := newLane("test", func(ctx context.Context, _ types.UID) (roster.Alarm, error) {
			begun.Add(1)
			<-ctx.Done()
			return roster.Alarm{}, nil
		})
		defer l.ShutDown()
		go l.work(t.Context(), func(fleet types.UID) string { return strings.TrimRight(string(fleet), "0123456789") })

		for i, namespace := range []string{"a", "b", "c", "d", "e"} {
			for n := range stepsOfOne + 1 {
				l.Add(types.UID(fmt.Sprint(namespace, n)))
			}
			synctest.Wait()
			assert.EqualValues(t, min((i+1)*stepsOfOne, stepsOfAll), begun.Load())
		}
	})
}
