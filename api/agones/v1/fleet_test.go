package v1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
)

const oneServer = `template: {spec: {` + onePod + `}}`

func TestAFleetGetsItsDefaultsButItsTemplateDoesNot(t *testing.T) {
	fleet := parse[Fleet](t, `spec: {priorities: [{type: List, key: a}], strategy: {rollingUpdate: {maxSurge: 2}}, `+oneServer+`}`)
	template := fleet.Spec.Template.DeepCopy()
	fleet.Default()

	assert.Equal(t, *parse[Strategy](t, `{type: RollingUpdate, rollingUpdate: {maxSurge: 2, maxUnavailable: 25%}}`), fleet.Spec.Strategy)
	assert.Equal(t, Packed, fleet.Spec.Scheduling)
	assert.Equal(t, Ascending, fleet.Spec.Priorities[0].Order)
	assert.Equal(t, *template, fleet.Spec.Template)
}

func TestFleetValidationNamesEachCause(t *testing.T) {
	const bounds = "Invalid spec.strategy.rollingUpdate."
	for spec, want := range map[string][]string{
		`strategy: {rollingUpdate: {maxSurge: 1%, maxUnavailable: 99%}}, ` + oneServer:  nil,
		`strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}, ` + oneServer:     nil,
		`strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 100%}}, ` + oneServer: {bounds + "maxUnavailable", bounds + "maxSurge"},
		`strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: "5"}}, ` + oneServer:   {bounds + "maxUnavailable", bounds + "maxSurge"},
		`strategy: {type: Slowly}, ` + oneServer:                                        {"NotSupported spec.strategy.type"},
		`allocationOverflow: {labels: {"a b": c}}, ` + oneServer:                        {"Invalid spec.allocationOverflow.labels"},
		`template: {metadata: {annotations: {"a b": c}}, spec: {` + onePod + `}}`:       {"Invalid spec.template.metadata.annotations"},
		`template: {spec: {ports: [{containerPort: 1, hostPort: 1}], ` + onePod + `}}`:  {"Forbidden spec.template.spec.ports[0].hostPort"},
	} {
		fleet := parse[Fleet](t, "spec: {"+spec+"}")
		fleet.Default()
		assert.Equal(t, want, causes(fleet.Validate()), spec)
	}
}

func TestAnEditMayNotRemoveAFleetsStrategyButNeedNotAddOne(t *testing.T) {
	with := parse[Fleet](t, `spec: {strategy: {type: RollingUpdate}, `+oneServer+`}`)
	without := parse[Fleet](t, `spec: {`+oneServer+`}`)
	edited := parse[Fleet](t, `spec: {scheduling: Distributed, `+oneServer+`}`)

	assert.Equal(t, []string{"NotSupported spec.strategy.type"}, causes(edited.ValidateUpdate(with)))
	assert.Empty(t, edited.ValidateUpdate(without))
	assert.Empty(t, with.ValidateUpdate(without))
}

func TestAFleetThatBreaksANewerRuleCanStillBeScaled(t *testing.T) {
	old := parse[Fleet](t, `spec: {replicas: 5, template: {spec: {ports: [{portPolicy: Static, containerPort: 1}], `+onePod+`}}}`)
	scaled := old.DeepCopy()
	scaled.Spec.Replicas = 0
	assert.Empty(t, scaled.ValidateUpdate(old))
	scaled.Spec.Scheduling = Distributed
	assert.Equal(t, []string{"Required spec.template.spec.ports[0].hostPort"}, causes(scaled.ValidateUpdate(old)))
}

func TestASetsTemplateCanBeRespelledButNotChanged(t *testing.T) {
	old := parse[GameServerSet](t, `spec: {`+oneServer+`}`)
	assert.Empty(t, parse[GameServerSet](t, `spec: {replicas: 3, template: {spec: {container: game, `+onePod+`}}}`).ValidateUpdate(old))
	assert.Equal(t, []string{"Invalid spec.template"},
		causes(parse[GameServerSet](t, `spec: {template: {spec: {container: game, `+twoPods+`}}}`).ValidateUpdate(old)))
}

func TestTemplatesAreComparedByMeaning(t *testing.T) {
	plain := parse[GameServerTemplateSpec](t, `spec: {ports: [{containerPort: 1}], lists: {a: {capacity: 1}}, template: {spec: {
  volumes: [{name: v, emptyDir: {}}], containers: [{name: game, image: "host:5000/game:1", resources: {limits: {cpu: "1", memory: 1Ki}}}]}}}`)
	spelled := parse[GameServerTemplateSpec](t, `
metadata: {creationTimestamp: null, labels: {}}
spec:
  container: game
  scheduling: Distributed
  immutableReplicas: 1
  health: {disabled: false, periodSeconds: 5}
  eviction: {safe: Never}
  counters: {}
  ports: [{containerPort: 1, portPolicy: Dynamic, protocol: UDP, range: default}]
  lists: {a: {capacity: 1, values: []}}
  template:
    metadata: {creationTimestamp: null}
    spec:
      securityContext: {}
      terminationGracePeriodSeconds: 30
      volumes: [{name: v, emptyDir: {}}]
      containers:
      - {name: game, image: "host:5000/game:1", imagePullPolicy: IfNotPresent, env: [], resources: {requests: {}, limits: {cpu: 1000m, memory: 1024}}}`)
	before := spelled.DeepCopy()
	assert.True(t, plain.Equal(spelled))
	assert.Equal(t, before, spelled, "comparing must change nothing")

	for name, change := range map[string]func(*GameServerTemplateSpec){
		"label":  func(t *GameServerTemplateSpec) { t.Labels = map[string]string{"a": "b"} },
		"health": func(t *GameServerTemplateSpec) { t.Spec.Health.Disabled = true },
		"port":   func(t *GameServerTemplateSpec) { t.Spec.Ports[0].ContainerPort = 2 },
		"Pod": func(t *GameServerTemplateSpec) {
			pod, _ := t.Spec.Template.Decode()
			pod.Spec.Containers[0].ImagePullPolicy = "Always"
			t.Spec.Template = NewPodTemplate(*pod)
		},
	} {
		changed := plain.DeepCopy()
		change(changed)
		assert.False(t, plain.Equal(changed), name)
	}
}

func TestASetMakesValidServersThatItOwns(t *testing.T) {
	set := parse[GameServerSet](t, `
metadata: {name: arena-x, namespace: games, uid: u, labels: {agones.dev/fleet: arena}}
spec: {scheduling: Distributed, template: {metadata: {name: ignored, labels: {mode: duel}}, spec: {scheduling: Packed, `+onePod+`}}}`)
	before := set.DeepCopy()
	gs := set.NewGameServer()

	assert.Equal(t, map[string]string{"mode": "duel", names.FleetLabel: "arena", names.GameServerSetLabel: "arena-x"}, gs.Labels)
	assert.Equal(t, []string{"", "arena-x-", "games", Distributed}, []string{gs.Name, gs.GenerateName, gs.Namespace, gs.Spec.Scheduling})
	assert.True(t, metav1.IsControlledBy(gs, set))
	assert.Empty(t, gs.Validate())
	assert.Equal(t, before, set)
}

func TestATemplateChoosesNeitherNamespaceNorOwnerNorBookkeeping(t *testing.T) {
	set := parse[GameServerSet](t, `
metadata: {name: arena-x, namespace: games, uid: u}
spec:
  template:
    metadata:
      namespace: other
      ownerReferences: [{apiVersion: agones.dev/v1, kind: GameServerSet, name: theirs, uid: theirs, controller: true}]
      labels: {agones.dev/gameserverset: theirs}
      annotations: {stadion.dev/outdated: "true", stadion.dev/history: "[]", stadion.dev/ledger: "{}", mine: kept}
    spec: {`+onePod+`}`)
	gs := set.NewGameServer()

	assert.Equal(t, "games", gs.Namespace)
	assert.Equal(t, []metav1.OwnerReference{*metav1.NewControllerRef(set, GroupVersion.WithKind("GameServerSet"))}, gs.OwnerReferences)
	assert.Equal(t, "arena-x", gs.Labels[names.GameServerSetLabel])
	delete(gs.Annotations, names.SDKVersionAnnotation)
	assert.Equal(t, map[string]string{"mine": "kept"}, gs.Annotations)
}
