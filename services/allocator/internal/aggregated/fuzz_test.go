package aggregated

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/allocator/internal/request"
)

func FuzzResource(f *testing.F) {
	f.Add("application/json", []byte(`{"spec": {"selectors": [{"matchLabels": {"a": "b"}}], "counters": {"c": {"action": "Increment", "amount": 1}}}}`))
	f.Add("application/json", []byte(`{"spec": {"selectors": [null], "Selectors": []}}`))
	f.Add("", []byte(`{"spec": {"multiClusterSetting": {"enabled": true, "policySelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}}}`))
	f.Add("application/yaml", []byte("apiVersion: allocation.agones.dev/v1\nkind: GameServerAllocation\nspec:\n"+
		"  preferred: [&a {lists: {p: {containsValue: x}}}, *a]\n  lists: {p: {addValues: [z], capacity: 2}}\n  requestKey: k\n"))
	f.Add("application/yaml", []byte("a: 1\n---\nb: 2"))
	f.Add("text/plain", []byte("null"))
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		fuzzcap.Run(t, func() {
			object, err := decode(contentType, body)
			if err == nil {
				object.Namespace = "default"
				r, invalid := request.New(object, request.Caller{})
				if invalid == nil {
					r.Query(r.Identity())
					r.Demand()
					_, err = json.Marshal(object)
					require.NoError(t, err, "the reply repeats the request")
					return
				}
				err = toAPIError(object.Name, invalid)
			}
			refusal := err.(apierrors.APIStatus).Status()
			require.Less(t, refusal.Code, int32(http.StatusInternalServerError))
			require.Regexp(t, `^the body |is invalid: .`, refusal.Message)
		})
	})
}
