package v1

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"stadion.dev/stadion/api/names"
)

const (
	onePod  = `template: {spec: {containers: [{name: game, image: "game:1"}]}}`
	twoPods = `template: {spec: {containers: [{name: game, image: "game:1"}, {name: logs, image: "logs:1"}]}}`
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	object := new(T)
	require.NoError(t, json.Unmarshal(data, object))
	return object
}

func causes(errs field.ErrorList) (list []string) {
	for _, err := range errs {
		list = append(list, strings.TrimPrefix(string(err.Type), "FieldValue")+" "+err.Field)
	}
	return list
}

func TestANewServerGetsItsDefaults(t *testing.T) {
	gs := parse[GameServer](t, `spec: {container: other, ports: [{containerPort: 7654}], players: {initialCapacity: 4},
  counters: {rooms: {count: 1, capacity: 5}}, lists: {users: {capacity: 3}}, `+onePod+`}`)
	gs.Default()

	assert.Equal(t, []GameServerPort{{Range: "default", PortPolicy: Dynamic, Container: "game", ContainerPort: 7654, Protocol: "UDP"}}, gs.Spec.Ports)
	assert.Equal(t, Health{PeriodSeconds: 5, FailureThreshold: 3, InitialDelaySeconds: 5}, gs.Spec.Health)
	assert.Equal(t, SDKServer{LogLevel: "Info", GRPCPort: 9357, HTTPPort: 9358}, gs.Spec.SDKServer)
	assert.Equal(t, Packed, gs.Spec.Scheduling)
	assert.Equal(t, []string{names.Finalizer}, gs.Finalizers)
	assert.NotEmpty(t, gs.Annotations[names.SDKVersionAnnotation])
	assert.Equal(t, GameServerStatus{
		State:             names.PortAllocation,
		Players:           &PlayerStatus{Capacity: 4},
		Counters:          map[string]CounterStatus{"rooms": {Count: 1, Capacity: 5}},
		Lists:             map[string]ListStatus{"users": {Capacity: 3, Values: []string{}}},
		Eviction:          &Eviction{Safe: EvictionSafeNever},
		ImmutableReplicas: 1,
	}, gs.Status)
}

func TestDefaultsFollowTheSpec(t *testing.T) {
	gs := parse[GameServer](t, `spec: {health: {disabled: true}, template: {metadata: {annotations: {`+names.SafeToEvictAnnotation+`: "true"}}}}`)
	gs.Default()
	assert.Equal(t, Health{Disabled: true}, gs.Spec.Health)
	assert.Equal(t, names.Creating, gs.Status.State)
	assert.Equal(t, EvictionSafeAlways, gs.Status.Eviction.Safe)
}

func TestDefaultingALiveServerChangesNothing(t *testing.T) {
	gs := parse[GameServer](t, `spec: {counters: {rooms: {capacity: 5}}, lists: {users: {capacity: 3}}, `+onePod+`}`)
	gs.Default()
	gs.UID, gs.DeletionTimestamp, gs.Finalizers = "uid", new(metav1.Now()), nil
	gs.Annotations[names.SDKVersionAnnotation] = "0.0.1"
	gs.Status.State = names.Allocated
	gs.Status.Counters["rooms"] = CounterStatus{Count: 4, Capacity: 9}
	gs.Status.Lists["users"] = ListStatus{Capacity: 3, Values: []string{"a"}}

	again := gs.DeepCopy()
	again.Default()
	assert.Equal(t, gs, again)
	assert.Zero(t, gs.Spec.Counters["rooms"].Count, "the status must not share the spec's map")
}

func TestASpelledOutHealthDefaultSurvivesARoundTrip(t *testing.T) {
	data, err := json.Marshal(parse[Fleet](t, `spec: {template: {spec: {health: {disabled: false}}}}`))
	require.NoError(t, err)
	assert.Contains(t, string(data), `"health":{"disabled":false}`)
}

func TestServerValidationNamesEachCause(t *testing.T) {
	const container = `template: {spec: {containers: [{name: game, %s}]}}`
	for name, test := range map[string]struct {
		metadata, spec string
		want           []string
	}{
		"valid":             {spec: `ports: [{containerPort: 1}, {portPolicy: Passthrough}, {portPolicy: None}], ` + onePod},
		"longest name":      {metadata: `name: ` + strings.Repeat("a", 63), spec: onePod},
		"long name":         {metadata: `name: ` + strings.Repeat("a", 64), spec: onePod, want: []string{"TooLong metadata.name"}},
		"no containers":     {spec: `template: {}`, want: []string{"Required spec.template.spec.containers"}},
		"which container":   {spec: `ports: [{containerPort: 1}], ` + twoPods, want: []string{"Required spec.container", "Invalid spec.container"}},
		"unknown container": {spec: `container: x, ports: [{containerPort: 1}], ` + twoPods, want: []string{"Invalid spec.container", "Invalid spec.ports[0].container"}},
		"bad ports": {
			spec: `ports: [{hostPort: 1}, {portPolicy: Passthrough, containerPort: 1}, {portPolicy: Static, containerPort: 1}, {portPolicy: None, protocol: TCPUDP}], ` + onePod,
			want: []string{"Required spec.ports[0].containerPort", "Forbidden spec.ports[0].hostPort", "Required spec.ports[1].containerPort", "Required spec.ports[2].hostPort", "Invalid spec.ports[3].protocol"},
		},
		"ports on init containers": {
			spec: `ports: [{container: side, containerPort: 1}, {container: once, containerPort: 2}],
  template: {spec: {containers: [{name: game}], initContainers: [{name: side, restartPolicy: Always}, {name: once}]}}`,
			want: []string{"Invalid spec.ports[1].container"},
		},
		"most ports":     {spec: `ports: [` + strings.Repeat(`{containerPort: 1},`, maxPorts) + `], ` + onePod},
		"too many ports": {spec: `ports: [` + strings.Repeat(`{containerPort: 1},`, maxPorts+1) + `], ` + onePod, want: []string{"TooMany spec.ports"}},
		"the sidecar's name and token": {
			spec: `template: {spec: {containers: [{name: game, volumeMounts: [{name: stadion-token}]}],
  initContainers: [{name: stadion-sidecar, volumeMounts: [{name: data}, {name: stadion-token}]}], volumes: [{name: stadion-token}]}}`,
			want: []string{
				"Invalid spec.template.spec.containers[0].volumeMounts[0].name", "Invalid spec.template.spec.initContainers[0].name",
				"Invalid spec.template.spec.initContainers[0].volumeMounts[1].name", "Invalid spec.template.spec.volumes[0].name",
			},
		},
		"one SDK port for both": {spec: `sdkServer: {grpcPort: 9358}, ` + onePod, want: []string{"Invalid spec.sdkServer.httpPort"}},
		"repeated list value":   {spec: `lists: {users: {values: [a, b, a]}}, ` + onePod, want: []string{"Duplicate spec.lists[users].values[2]"}},
		"resources": {
			spec: fmt.Sprintf(container, `resources: {limits: {cpu: -50m}, requests: {cpu: 30m}}`),
			want: []string{"Invalid spec.template.spec.containers[0].resources.limits[cpu]", "Invalid spec.template.spec.containers[0].resources.requests"},
		},
		"unknown field":  {spec: fmt.Sprintf(container, `Image: x`), want: []string{"Forbidden spec.template.spec.containers[0].Image"}},
		"wrong type":     {spec: fmt.Sprintf(container, `env: [{name: a}, {name: b, value: 1}]`), want: []string{"Invalid spec.template.spec.containers[0].env[1].value"}},
		"map for a list": {spec: fmt.Sprintf(container, `args: {a: b}`), want: []string{"Invalid spec.template.spec.containers[0].args"}},
		"bad quantity":   {spec: fmt.Sprintf(container, `resources: {limits: {memory: lots}}`), want: []string{"Invalid spec.template.spec.containers[0].resources.limits.memory"}},
		"bad Pod label":  {spec: `template: {metadata: {labels: {a: "b c"}}, spec: {containers: [{name: game}]}}`, want: []string{"Invalid spec.template.metadata.labels"}},
		"bad timeouts": {
			metadata: `annotations: {stadion.dev/ready-timeout: "10", stadion.dev/allocated-timeout: -1h}`, spec: onePod,
			want: []string{"Invalid metadata.annotations.stadion.dev/ready-timeout", "Invalid metadata.annotations.stadion.dev/allocated-timeout"},
		},
		"dev server": {metadata: `annotations: {agones.dev/dev-address: "2001:db8::1"}`, spec: `ports: [{portPolicy: Static, hostPort: 1}], template: {}`},
		"bad dev server": {
			metadata: `annotations: {agones.dev/dev-address: laptop}`, spec: `ports: [{containerPort: 1}], ` + onePod,
			want: []string{"Invalid metadata.annotations.agones.dev/dev-address", "Required spec.ports[0].hostPort", "Required spec.ports[0].portPolicy"},
		},
		"undecodable": {spec: `health: {periodSeconds: 2147483648}, ` + onePod, want: []string{"Invalid spec"}},
	} {
		t.Run(name, func(t *testing.T) {
			gs := parse[GameServer](t, "metadata: {"+test.metadata+"}\nspec: {"+test.spec+"}")
			assert.Equal(t, test.want, causes(gs.Validate()))
			gs.Default()
			assert.Equal(t, test.want, causes(gs.Validate()), "after defaulting")
		})
	}
}

func TestAnUndecodableServerSpoilsOnlyItsOwnSpec(t *testing.T) {
	list := parse[GameServerList](t, `items:
- {metadata: {name: bad}, spec: {ports: 7}, status: {state: Allocated}}
- {metadata: {name: good}, spec: {container: game}}`)

	bad, good := list.Items[0], list.Items[1]
	assert.Contains(t, bad.DecodeError, "ports")
	assert.Equal(t, "bad", bad.Name)
	assert.Equal(t, names.Allocated, bad.Status.State, "a match must still look like one")
	assert.Empty(t, good.DecodeError)
	assert.Equal(t, "game", good.Spec.Container)
}
