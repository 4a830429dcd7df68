package admission

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzReview(f *testing.F) {
	for _, seed := range []string{
		fleet("", valid), fleet(`,"deletionTimestamp":"2030-01-01T00:00:00Z"`, `"replicas":-1`), `{"spec":` + server + `}`,
		`{"spec":{"fleetName":"a","policy":{"type":"Chain","chain":[{"type":"Buffer","buffer":{"bufferSize":"5%"}}]}}}`,
		`{"spec":{"ports":[null],"template":{"spec":{"containers":7}}}}`, `{"metadata":null,"spec":null}`, `null`, `[]`,
	} {
		f.Add([]byte(seed), []byte(nil))
		f.Add([]byte(seed), []byte(fleet("", valid)))
	}
	f.Fuzz(func(t *testing.T, object, old []byte) {
		var request admission.Request
		request.Namespace, request.Object.Raw, request.OldObject.Raw = "games", object, old
		fuzzcap.Run(t, func() {
			judge[agonesv1.GameServer](t, request)
			judge[agonesv1.GameServerSet](t, request)
			judge[agonesv1.Fleet](t, request)
			judge[autoscalingv1.FleetAutoscaler](t, request)
		})
	})
}

// judge calls the handlers themselves, since a webhook would recover from their panics.
func judge[T any, P Object[T]](t *testing.T, request admission.Request) {
	defaults := setDefaults[T, P](t.Context(), request)
	for _, response := range []admission.Response{defaults, validate[T, P](t.Context(), request, nil)} {
		if !response.Allowed {
			require.NotEmpty(t, response.Result.Message)
		}
	}
	for _, operation := range defaults.Patches {
		text, _ := json.Marshal(operation)
		require.NotEqual(t, "remove", operation.Operation, "defaulting dropped something: %s", text)
	}
}
