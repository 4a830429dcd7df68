package v1

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"stadion.dev/stadion/internal/fuzzcap"
)

var serverSpecs = []string{
	`ports: [{containerPort: 1}, {portPolicy: Static, hostPort: 2}], counters: {a: {capacity: 5}}, lists: {b: {values: [c, c]}}, ` + onePod,
	`container: game, eviction: {}, players: {initialCapacity: 2}, health: {periodSeconds: 2147483648}, ` + twoPods,
	`template: {spec: {containers: [{name: game, env: [{value: 1}], resources: {limits: {cpu: "1e99"}, requests: {cpu: 1Ki}}}]}}`,
	`template: {spec: {volumes: [{emptyDir: {sizeLimit: "1e-999999999"}}], containers: [{resources: {limits: {cpu: "1e999999999"}, requests: {cpu: 1}}}]}}`,
	`template: [7]`,
}

const seedMetadata = `metadata: {name: a, annotations: {stadion.dev/ready-timeout: 1m, stadion.dev/revision: "3", agones.dev/dev-address: "::1"}}`

type storedKind[T any] interface {
	*T
	DeepCopy() *T
	Default()
	Validate() field.ErrorList
	ValidateUpdate(*T) field.ErrorList
}

// fuzzKind does to any JSON what the services do to a stored object. Its seeds have a server's spec between before
// and after.
func fuzzKind[T any, P storedKind[T]](f *testing.F, before, after string, use func(*testing.T, P)) {
	for _, spec := range serverSpecs {
		seed, err := yaml.YAMLToJSON([]byte(`{` + seedMetadata + `, spec: {` + before + spec + after + `}}`))
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Run(t, func() {
			object := P(new(T))
			if json.Unmarshal(data, object) != nil {
				require.False(t, json.Valid(data), "any JSON is taken, so that one object cannot fail a list")
				return
			}
			object.Default()
			again := P(object.DeepCopy())
			again.Default()
			require.Equal(t, object, again, "defaulting twice")
			for _, fault := range append(object.Validate(), object.ValidateUpdate(new(T))...) {
				assert.Regexp(t, `^(spec|metadata)`, fault.Field)
				assert.NotEmpty(t, fault.ErrorBody())
			}
			use(t, object)
		})
	})
}

func FuzzGameServer(f *testing.F) {
	fuzzKind(f, "", "", func(t *testing.T, gs *GameServer) {
		if _, err := gs.Spec.Template.Decode(); err != nil {
			assert.NotEmpty(t, gs.Validate())
		}
	})
}

func FuzzGameServerSet(f *testing.F) {
	fuzzKind(f, "replicas: 1, template: {"+seedMetadata+", spec: {", "}}", func(t *testing.T, set *GameServerSet) {
		assert.Equal(t, set.Namespace, set.NewGameServer().Namespace)
		assert.Positive(t, RevisionOf(set)+1)
	})
}

func FuzzFleet(f *testing.F) {
	fuzzKind(f, "strategy: {rollingUpdate: {maxSurge: 5%}}, priorities: [{key: a}], template: {spec: {", "}}", func(t *testing.T, fleet *Fleet) {
		assert.True(t, fleet.Spec.Template.Equal(fleet.Spec.Template.DeepCopy()))
	})
}
