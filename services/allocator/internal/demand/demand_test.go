package demand

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
)

func namespaces(b *Board) (found []string) {
	snapshot, _ := b.Snapshot()
	for _, demand := range snapshot.Demands {
		found = append(found, demand.Namespace)
	}
	return found
}

func TestKindsAreCountedUpToTheirLimitAndWaitersKeepTheirPlace(t *testing.T) {
	b := NewBoard(func() time.Time { return time.Time{} })
	b.Missed(&allocatorv1.Demand{Namespace: "missed"})
	for i := range maxKinds - 1 {
		b.Waiting(&allocatorv1.Demand{Namespace: strconv.Itoa(i)})
	}
	assert.Contains(t, namespaces(b), "missed")

	b.Waiting(&allocatorv1.Demand{Namespace: "last"})
	b.Waiting(&allocatorv1.Demand{Namespace: "too many"})()
	counted := namespaces(b)
	assert.Len(t, counted, maxKinds)
	assert.Contains(t, counted, "last")
	assert.NotContains(t, counted, "missed")
	assert.NotContains(t, counted, "too many")
}

func TestAKindIsCountedUpToItsSize(t *testing.T) {
	for size, counted := range map[int]int{maxKindBytes: 1, maxKindBytes + 1: 0} {
		b, kind := NewBoard(func() time.Time { return time.Time{} }), &allocatorv1.Demand{Namespace: strings.Repeat("a", size-3)}
		require.Equal(t, size, proto.Size(kind))
		b.Missed(kind)
		assert.Len(t, namespaces(b), counted)
	}
}
