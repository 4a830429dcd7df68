package local

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/internal/manifest/manifesttest"
	"stadion.dev/stadion/internal/sdkserver"
)

const header = "apiVersion: agones.dev/v1\nkind: GameServer\n"

func newBackend(server *healthv1.Server) *Backend {
	return New(server, sdkserver.NewFeed(), slog.New(slog.DiscardHandler))
}

func post(b *Backend, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	b.Handlers()[path](reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return reply
}

func parse(text string) (Manifest, error) {
	documents, err := manifest.Parse("gs.yaml", []byte(text))
	if err != nil {
		return Manifest{}, err
	}
	return fromDocuments("gs.yaml", documents, time.Unix(1, 0))
}

func TestAManifestIsFilledInAsInACluster(t *testing.T) {
	read, err := ReadManifest("testdata/gameserver.yaml", time.Unix(1, 0))
	require.NoError(t, err)
	assert.Equal(t, "Debug", read.LogLevel)
	assert.JSONEq(t, `{
		"name": "arena", "namespace": "default", "uid": "1234", "generation": "1", "createdAt": "1970-01-01T00:00:01Z",
		"labels": {"mode": "duel"}, "health": {"periodSeconds": 7}, "state": "Scheduled", "address": "127.0.0.1",
		"ports": [{"name": "default", "port": 7654}], "players": {"capacity": "4"},
		"counters": {"rooms": {"count": "2", "capacity": "3"}, "waves": {"capacity": "1000"}},
		"lists": {"players": {"capacity": "1000", "values": ["zoë"]}}
	}`, protojson.Format(read.Server))
}

func TestAFleetsTemplateIsFoundAmongOtherDocuments(t *testing.T) {
	read, err := parse("\ufeff---\r\napiVersion: v1\r\nkind: Namespace\r\n---\r\n---\r\napiVersion: agones.dev/v1\r\nkind: Fleet\r\n" +
		"metadata: {name: duel}\r\nspec: {template: {spec: {counters: {rooms: {capacity: 0}}}}}\r\n")
	require.NoError(t, err)
	assert.Equal(t, "duel", read.Server.GetName())
	assert.Zero(t, read.Server.GetCounters()["rooms"].Capacity)
}

func TestABadManifestNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "holds no GameServer",
		header + "---\n" + header:             "2 objects of kind GameServer",
		header + "status: {state: ready}":     "status.state",
		header + "status: {ports: [null]}":    "an entry of ports",
		header + "metadata: {labels: {a: 1}}": "metadata.labels",
		header + "spec: {counters: {a: {count: many}}}": "spec.counters.count",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	sample, err := os.ReadFile("testdata/gameserver.yaml")
	require.NoError(t, err)
	want, err := parse(string(sample))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "gs.yaml")
	for name, text := range manifesttest.Forms(t, "apiVersion: v1\nkind: Namespace\n---\n"+string(sample)) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		got, err := ReadManifest(path, time.Unix(1, 0))
		require.NoError(t, err, name)
		assert.JSONEq(t, protojson.Format(want.Server), protojson.Format(got.Server), name)
	}
}

func TestAListInAFileHoldsUpToAThousand(t *testing.T) {
	_, err := parse(header + "spec: {lists: {a: {capacity: 1000}}}")
	assert.NoError(t, err)
	_, err = parse(header + "spec: {lists: {a: {capacity: 1001}}}")
	assert.ErrorContains(t, err, "lists.a.capacity")
}

func TestAReservationEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(BuiltIn(time.Now()))
		reserve := &healthv1.Change_Reserve{Duration: durationpb.New(time.Minute)}
		_, err := b.Do(t.Context(), &healthv1.Change{Kind: &healthv1.Change_Reserve_{Reserve: reserve}})
		require.NoError(t, err)
		for _, want := range []string{names.Reserved, names.Ready} {
			time.Sleep(59 * time.Second)
			server, _ := b.Current(t.Context())
			assert.Equal(t, want, server.GetState())
		}
	})
}

func TestADeveloperCanAllocateAndStartAgain(t *testing.T) {
	b := newBackend(BuiltIn(time.Now()))
	assert.Equal(t, http.StatusBadRequest, post(b, "/local/allocate", `{"lables":{}}`).Code)
	assert.Equal(t, http.StatusTooManyRequests, post(b, "/local/allocate", `{"counters":{"rooms":{"countDiff":10}}}`).Code)
	assert.Equal(t, http.StatusOK, post(b, "/local/allocate", `{"labels":{"match":"7"}}`).Code)
	assert.Equal(t, names.Allocated, b.server.GetState())
	assert.Equal(t, "7", b.server.GetLabels()["match"])

	assert.Equal(t, http.StatusOK, post(b, "/local/reset", "").Code)
	assert.Equal(t, names.Ready, b.server.GetState())
	assert.NotContains(t, b.server.GetLabels(), "match")
}
