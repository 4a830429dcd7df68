package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

const (
	server = `{"ports":[{"containerPort":7654,"future":1}],"health":{"disabled":false},"template":{"spec":{"containers":[{"name":"game","image":"game"}]}}}`
	valid  = `"scheduling":"Packed","strategy":{"type":"Recreate"},"template":{"spec":` + server + `}`
)

func fleet(metadata, spec string) string {
	return `{"apiVersion":"agones.dev/v1","kind":"Fleet","metadata":{"name":"arena"` + metadata + `},"spec":{` + spec + `}}`
}

func review(t *testing.T, path, object, old string) *admissionv1.AdmissionResponse {
	mux := http.NewServeMux()
	Register[agonesv1.GameServer](mux, "gameservers", nil)
	Register(mux, "fleets", func(ctx context.Context, fleet, old *agonesv1.Fleet) field.ErrorList {
		if old == nil {
			Warn(ctx, "new in "+fleet.Namespace)
		} else if fleet.Spec.Replicas > 10*old.Spec.Replicas {
			return field.ErrorList{field.Forbidden(field.NewPath("spec", "replicas"), "too steep")}
		}
		return nil
	})
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(fmt.Sprintf(
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","namespace":"games","object":%s,"oldObject":%s}}`, object, old)))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, request)
	var reply admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &reply))
	return reply.Response
}

func TestDefaultingOnlyAdds(t *testing.T) {
	response := review(t, "/default/gameservers", `{"metadata":{"name":"a","finalizers":["example.com/mine"]},"spec":`+server+`}`, "null")
	var patch []jsonpatch.Operation
	require.NoError(t, json.Unmarshal(response.Patch, &patch))
	added := map[string]any{}
	for _, operation := range patch {
		require.Equal(t, "add", operation.Operation, operation.Path)
		added[operation.Path] = operation.Value
	}
	require.Equal(t, "Dynamic", added["/spec/ports/0/portPolicy"])
	require.Equal(t, "agones.dev/controller", added["/metadata/finalizers/1"])
	require.NotContains(t, string(response.Patch), "null")
}

func TestADefaultReplacesAZeroButNeverAValueThatWasNotUnderstood(t *testing.T) {
	parse := func(text string) any { return tree(json.RawMessage(text)) }
	require.Equal(t, parse(`{"zero":5,"odd":"five","list":[7],"big":9007199254740993,"new":{"a":1}}`), withDefaults(
		parse(`{"zero":0,"odd":"five","list":[7],"big":9007199254740993}`),
		parse(`{"new":{"empty":""}}`),
		parse(`{"zero":5,"odd":5,"list":[1,2],"new":{"empty":"","a":1,"none":null}}`),
	))
}

func TestARefusalIsA422WithACauseForEachField(t *testing.T) {
	response := review(t, "/validate/fleets", fleet("", strings.Replace(valid, "Recreate", "Sideways", 1)), "null")
	require.False(t, response.Allowed)
	require.Equal(t, int32(http.StatusUnprocessableEntity), response.Result.Code)
	require.Equal(t, metav1.StatusReasonInvalid, response.Result.Reason)
	require.Len(t, response.Result.Details.Causes, 1)
	require.Equal(t, "spec.strategy.type", response.Result.Details.Causes[0].Field)
}

func TestTheExtraCheckSeesTheOldObjectAndMayWarn(t *testing.T) {
	created := review(t, "/validate/fleets", fleet("", valid), "null")
	require.True(t, created.Allowed, created.Result)
	require.Equal(t, []string{"new in games"}, created.Warnings)
	updated := review(t, "/validate/fleets", fleet("", valid+`,"replicas":50`), fleet("", valid+`,"replicas":2`))
	require.Contains(t, updated.Result.Message, "too steep")
}

func TestAStoredObjectThatBreaksARuleCanStillBeLabelledAndDeleted(t *testing.T) {
	broken := strings.Replace(valid, "Recreate", "Sideways", 1)
	old := fleet("", broken+`,"replicas":1`)
	require.True(t, review(t, "/validate/fleets", fleet(`,"labels":{"a":"b"}`, broken+`,"replicas":1`), old).Allowed)
	require.True(t, review(t, "/validate/fleets", fleet(`,"deletionTimestamp":"2030-01-01T00:00:00Z"`, broken), fleet("", valid)).Allowed)
	require.False(t, review(t, "/validate/fleets", fleet("", broken), fleet("", valid)).Allowed)
}

func TestAReviewOfSevenMebibytesIsRefused(t *testing.T) {
	padded := func(size int) string { return fleet("", valid) + strings.Repeat(" ", size) }
	require.True(t, review(t, "/validate/fleets", padded(7<<20-1<<10), "null").Allowed)
	require.Equal(t, int32(http.StatusRequestEntityTooLarge), review(t, "/validate/fleets", padded(7<<20), "null").Result.Code)
}
