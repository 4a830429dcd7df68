package main

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPercentilesAreValuesThatOccurred(t *testing.T) {
	var values []float64
	for n := 200; n > 0; n-- {
		values = append(values, float64(n))
	}
	assert.Equal(t, []float64{198, 7, 100.5}, []float64{percentile(values, 99), percentile([]float64{7}, 99), median(values)})
}

func TestARatioIsTakenWithinEachRun(t *testing.T) {
	var r results
	for _, run := range [][2]float64{{2, 4}, {10, 30}, {1, 9}} {
		r.record("bare", run[0], "ms")
		r.record("ours", run[1], "ms")
		r.compare("ours", "bare", "ratio")
		r.record("nothing", math.NaN(), "")
	}
	var table strings.Builder
	r.print(&table)
	assert.Regexp(t, `ratio +3 x +2 to 9 +3\n$`, table.String())
}

func TestFailuresAreCountedAndNotTimed(t *testing.T) {
	refused := errors.New("refused")
	outcome := flatOut(t.Context(), 4, times(10), func(_ context.Context, _, n int) error {
		if n < 3 {
			return refused
		}
		return nil
	})
	assert.Equal(t, []any{7, 3, refused}, []any{outcome.successes(), outcome.failures, outcome.firstError})
}
