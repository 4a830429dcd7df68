package allocate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/client-go/util/cert"

	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/manifest/manifesttest"
)

func wireJSON(t *testing.T, options Options, stdin string) string {
	request, err := options.Request(strings.NewReader(stdin))
	require.NoError(t, err)
	request.Default()
	require.Empty(t, request.Validate())
	message, err := allocationwire.ToRequest(request)
	require.NoError(t, err)
	message.MultiClusterSetting = nil
	return protojson.Format(message)
}

func TestFlagsBecomeARequest(t *testing.T) {
	const selector = `"matchLabels": {"agones.dev/fleet": "arena", "mode": "duel"}, "matchExpressions": [{"key": "region", "operator": "NotIn", "values": ["eu"]}]`
	require.JSONEq(t, `{
		"gameServerSelectors": [{`+selector+`, "gameServerState": "ALLOCATED"}, {`+selector+`}],
		"metadata": {"labels": {"map": "dust"}, "annotations": {"note": "a=b,c"}},
		"counters": {"rooms": {"action": "Decrement", "amount": "2"}},
		"lists": {"players": {"addValues": ["ada", "bo"]}},
		"requestKey": "k", "waitSeconds": 2
	}`, wireJSON(t, Options{
		Fleet: "arena", Selector: "mode=duel,region!=eu", States: []string{"Allocated", "Ready"}, Labels: []string{"map=dust"},
		Annotations: []string{"note=a=b,c"}, Counters: []string{"rooms=-2"}, Lists: []string{"players=ada", "players=bo"},
		Key: "k", Wait: 1500 * time.Millisecond,
	}, ""))
}

const head = "apiVersion: allocation.agones.dev/v1\nkind: GameServerAllocation\n"

const olderSelectors = head + "metadata: {namespace: games}\nspec:\n  metadata:\n    annotations:\n      motd: |\n        zoë\n        won\n" +
	"  preferred: [{matchLabels: {a: b}}]\n  required: {matchLabels: {c: d}}\n"

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const want = `{"namespace": "games", "gameServerSelectors": [{"matchLabels": {"a": "b"}}, {"matchLabels": {"c": "d"}}],
		"metadata": {"annotations": {"motd": "zoë\nwon\n"}}}`
	for name, text := range manifesttest.Forms(t, olderSelectors) {
		require.JSONEq(t, want, wireJSON(t, Options{File: "-"}, text), name)
		require.JSONEq(t, want, wireJSON(t, Options{File: save(t, text)}, ""), name)
	}
}

func TestCertificatesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("allocator", nil, nil)
	require.NoError(t, err)
	keys := manifesttest.Encodings(t, string(key))
	for name, text := range manifesttest.Encodings(t, string(certificate)) {
		_, err := Allocator{CA: save(t, text), Cert: save(t, text), Key: save(t, keys[name])}.transport()
		require.NoError(t, err, name)
	}
	_, err = Allocator{CA: save(t, string(key))}.transport()
	require.ErrorContains(t, err, "holds no PEM certificate")
}

func TestAnEmptyFlagTakesNoServer(t *testing.T) {
	for want, options := range map[string]Options{"would take any server": {Selector: " ", States: []string{"Ready"}}, "--state is empty": {Fleet: "a"}} {
		_, err := options.Request(nil)
		require.ErrorContains(t, err, want)
	}
}

func TestTheWaitIsAtMostADay(t *testing.T) {
	request, err := Options{File: "-", Wait: maxWait}.Request(strings.NewReader(head))
	require.NoError(t, err)
	require.EqualValues(t, 86400, request.Spec.WaitSeconds)
	_, err = Options{File: "-", Wait: maxWait + 1}.Request(strings.NewReader(head))
	require.ErrorContains(t, err, "out of range")
}

func TestABadRequestNamesItsFault(t *testing.T) {
	for want, options := range map[string]Options{
		`--label "map": want NAME=VALUE`:    {Labels: []string{"map"}},
		`--counter "rooms=--1": want a who`: {Counters: []string{"rooms=--1"}},
		"given twice":                       {Counters: []string{"a=1", "a=2"}},
		"cannot be compared":                {Selector: "a>1"},
		`--fleet says "a"`:                  {Selector: "agones.dev/fleet=b"},
		"--wait -1s":                        {Wait: -time.Second},
	} {
		options.Fleet, options.States = "a", []string{"Ready"}
		_, err := options.Request(nil)
		require.ErrorContains(t, err, want)
	}
	for want, file := range map[string]string{
		`unknown field "spec.selector"`:       head + "spec: {selector: []}",
		`duplicate field "selectors"`:         head + "spec: {selectors: [{matchLabels: {a: b}}], selectors: []}",
		"waitSeconds: a value of type string": head + "spec: {waitSeconds: soon}",
		"holds 0 objects":                     "# nothing",
		"holds 2 objects":                     head + "---\n" + head,
		"is a Fleet":                          "apiVersion: agones.dev/v1\nkind: Fleet",
	} {
		_, err := Options{File: "-"}.Request(strings.NewReader(file))
		require.ErrorContains(t, err, want)
	}
}
