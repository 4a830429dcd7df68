package ports_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/services/health/internal/ports"
)

var dynamic = []agonesv1.GameServerPort{{PortPolicy: agonesv1.Dynamic, Range: "default"}}

func newBook(t *testing.T, span string) *ports.Book {
	ranges, err := ports.ParseRanges([]string{"default=" + span})
	require.NoError(t, err)
	return ports.NewBook(ranges)
}

func TestBadRangesAreRefused(t *testing.T) {
	for _, text := range []string{"", "a", "=1-2", "a=0-5", "a=9-8", "a=1-65536", "a=-1-5", "a=1", "a=8000-8001"} {
		_, err := ports.ParseRanges([]string{text})
		require.Error(t, err, text)
	}
}

func TestNumbersAreUsedEvenlyAndComeBack(t *testing.T) {
	book := newBook(t, "7000-7009")
	book.Hold("from before a restart", []int32{7003})
	book.SetForeign(map[int32]int{7004: 1})
	users := map[int32]int{7003: 1, 7004: 1}
	var last int32
	for i := range 28 {
		picked, err := book.Pick(types.UID(fmt.Sprint(i)), dynamic)
		require.NoError(t, err)
		last = picked[0].HostPort
		users[last]++
	}
	for port := int32(7000); port <= 7009; port++ {
		require.Equal(t, 3, users[port], port)
	}
	book.Hold("27", nil)
	picked, err := book.Pick("next", dynamic)
	require.NoError(t, err)
	require.Equal(t, last, picked[0].HostPort)
}

func TestOneServerNeverGetsANumberTwice(t *testing.T) {
	wanted := []agonesv1.GameServerPort{dynamic[0], {PortPolicy: agonesv1.Static, HostPort: 7001}, {PortPolicy: agonesv1.Passthrough, Range: "default"}}
	picked, err := newBook(t, "7000-7002").Pick("a", wanted)
	require.NoError(t, err)
	require.ElementsMatch(t, []int32{7000, 7002}, []int32{picked[0].HostPort, picked[2].ContainerPort})

	_, err = newBook(t, "7000-7001").Pick("a", wanted)
	require.ErrorContains(t, err, "too few ports")
}

func TestAClashingServerMovesOnlyToABetterNumber(t *testing.T) {
	book := newBook(t, "7000-7001")
	first, _ := book.Pick("first", dynamic)
	book.SetForeign(map[int32]int{first[0].HostPort: 1})
	require.True(t, book.HasBetter("first", first))
	first, _ = book.Pick("first", dynamic)
	require.False(t, book.HasBetter("first", first))

	second, _ := book.Pick("second", dynamic)
	require.False(t, book.HasBetter("second", second), "every number is taken, so moving would be churn")
}
