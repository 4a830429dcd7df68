package kube

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

func eventsOf(stream io.Reader) (events []watch.Event) {
	for event := range watchServers(io.NopCloser(stream)).ResultChan() {
		events = append(events, event)
	}
	return events
}

const added = `{"type":"ADDED","object":{"metadata":{"name":"a"},"spec":{"template":{"spec":{}}},"status":{"state":"Ready"}}}` + "\n"

func TestAWatchCarriesServersPastAnUnreadableOneUntilItExpires(t *testing.T) {
	events := eventsOf(iotest.OneByteReader(strings.NewReader(added +
		`{"type":"MODIFIED","object":{"metadata":{"name":"b"},"spec":{"ports":"none"}}}` + "\n" +
		`{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}` + "\n")))

	require.Len(t, events, 3)
	first, second := events[0].Object.(*agonesv1.GameServer), events[1].Object.(*agonesv1.GameServer)
	assert.Equal(t, watch.Added, events[0].Type)
	assert.Equal(t, "Ready", first.Status.State)
	assert.JSONEq(t, `{"spec":{}}`, first.Spec.Template.Raw)
	assert.Equal(t, "b", second.Name)
	assert.Contains(t, second.DecodeError, "ports")
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(events[2].Object)))
}

// An error event would make the informer list every server again.
func TestALostConnectionEndsAWatchWithoutAnError(t *testing.T) {
	for _, rest := range []string{"", `{"type":"ADDED","obj`} {
		assert.Len(t, eventsOf(strings.NewReader(added+rest)), 1)
		assert.Len(t, eventsOf(io.MultiReader(strings.NewReader(added+rest), iotest.ErrReader(io.ErrUnexpectedEOF))), 1)
	}
}
