package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
)

func inGames(t *testing.T, policy string) *autoscalingv1.FleetAutoscaler {
	if policy == "" {
		return nil
	}
	var a autoscalingv1.FleetAutoscaler
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {namespace: games}, spec: {policy: {`+policy+`}}}`), &a))
	require.Empty(t, a.ValidateStored())
	return &a
}

func TestAnAddressOutsideTheNamespaceNeedsARight(t *testing.T) {
	const theirs, buffer = `{service: {name: hook, namespace: other}}`, `type: Buffer, buffer: {bufferSize: 1, maxReplicas: 1}`
	webhook := func(address string) string { return `type: Webhook, webhook: ` + address }
	url := func(text string) string { return webhook(`{url: "` + text + `"}`) }
	wasm := `type: Wasm, wasm: {from: {url: ` + theirs + `}}`
	for _, test := range []struct{ policy, old, want string }{
		{policy: webhook(`{service: {name: hook, namespace: games}}`)},
		{policy: url("http://hook.games.svc:8000/scale")},
		{policy: url("https://Hook.Games.svc.cluster.local./scale")},
		{policy: buffer + `, webhook: ` + theirs},

		{policy: webhook(theirs), want: "webhook: create services other/hook"},
		{policy: webhook(`{service: {name: hook}}`), want: "webhook: create services default/hook"},
		{policy: wasm, want: "wasm.from.url: get services other/hook"},
		{policy: url("http://hook.other.svc.cluster.local"), want: "webhook: create services other/hook"},
		{policy: url("http://hook.games.svc@hook.other.svc"), want: "webhook: create services other/hook"},
		{policy: url("http://hook.other"), want: "webhook: call hosts /hook.other"},
		{policy: url("http://hook.games.svc.example"), want: "webhook: call hosts /hook.games.svc.example"},
		{policy: url("http://192.0.2.1:80"), want: "webhook: call hosts /192.0.2.1"},
		{policy: url("http://[2001:db8::1]"), want: "webhook: call hosts /2001:db8::1"},
		{
			policy: `type: Chain, chain: [{` + buffer + `}, {type: Schedule, schedule: {policy: {` + wasm + `}}}, {` + wasm + `}]`,
			want:   "chain[1].schedule.policy.wasm.from.url: get services other/hook",
		},

		{old: webhook(theirs), policy: `type: Chain, chain: [{` + webhook(theirs) + `}, {` + buffer + `}]`},
		{old: webhook(theirs), policy: webhook(`{service: {name: hook, namespace: other, path: admin}}`), want: "webhook: create services other/hook"},
		{old: wasm, policy: webhook(theirs), want: "webhook: create services other/hook"},
		{old: buffer + `, webhook: ` + theirs, policy: webhook(theirs), want: "webhook: create services other/hook"},
	} {
		var got []string
		for _, n := range needs(inGames(t, test.policy), inGames(t, test.old)) {
			path := strings.TrimPrefix(n.path.String(), "spec.policy.")
			got = append(got, fmt.Sprintf("%s: %s %s %s/%s", path, n.right.Verb, n.right.Resource, n.right.Namespace, n.right.Name))
		}
		assert.Equal(t, test.want, strings.Join(got, ", "), test.policy)
	}
}
