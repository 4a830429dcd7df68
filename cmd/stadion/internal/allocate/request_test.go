package allocate

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"stadion.dev/stadion/internal/allocationwire"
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

func TestAFileWithABOMAndCRLFAndTheOlderSelectorsIsRead(t *testing.T) {
	file := "\uFEFF---\n" + head + "metadata: {namespace: games}\nspec:\n  preferred: [{matchLabels: {a: b}}]\n  required: {matchLabels: {c: d}}\n---\n"
	require.JSONEq(t, `{"namespace": "games", "gameServerSelectors": [{"matchLabels": {"a": "b"}}, {"matchLabels": {"c": "d"}}], "metadata": {}}`,
		wireJSON(t, Options{File: "-"}, strings.ReplaceAll(file, "\n", "\r\n")))
}

func TestABadRequestNamesItsFault(t *testing.T) {
	for want, options := range map[string]Options{
		`--label "map": want NAME=VALUE`:    {Labels: []string{"map"}},
		`--counter "rooms=--1": want a who`: {Counters: []string{"rooms=--1"}},
		"given twice":                       {Counters: []string{"a=1", "a=2"}},
		"cannot be compared":                {Selector: "a>1"},
		`--fleet says "a"`:                  {Fleet: "a", Selector: "agones.dev/fleet=b"},
		"--wait -1s":                        {Wait: -time.Second},
	} {
		_, err := options.Request(nil)
		require.ErrorContains(t, err, want)
	}
	for want, file := range map[string]string{
		`unknown field "spec.selector"`: head + "spec: {selector: []}",
		"holds 0 objects":               "# nothing",
		"holds 2 objects":               head + "---\n" + head,
		"is a Fleet":                    "apiVersion: agones.dev/v1\nkind: Fleet",
	} {
		_, err := Options{File: "-"}.Request(strings.NewReader(file))
		require.ErrorContains(t, err, want)
	}
}
