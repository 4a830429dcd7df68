package local

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzLocalFile(f *testing.F) {
	sample, err := os.ReadFile("testdata/gameserver.yaml")
	require.NoError(f, err)
	f.Add(string(sample))
	f.Add(header + "status: {state: RequestReady, players: {ids: [a]}, addresses: [{type: a}], lists: {a: null}}")
	f.Add(header + "metadata: {deletionTimestamp: 0000-01-01T00:00:00Z, annotations: {stadion.dev/ready-timeout: 1h}}")
	f.Add(`{"apiVersion":"agones.dev/v1","kind":"Fleet","spec":{"template":{"metadata":{"creationTimestamp":null}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			read, err := parse(text)
			if err != nil {
				require.Regexp(t, `^gs\.yaml.*: \S`, err.Error())
				return
			}
			result, err := newBackend(read.Server).Do(t.Context(), &healthv1.Change{Kind: &healthv1.Change_Ready_{Ready: &healthv1.Change_Ready{}}})
			require.NoError(t, err)
			_, err = proto.Marshal(view(result.Server))
			require.NoError(t, err, "what was read can be served")
		})
	})
}

func FuzzLocalAllocation(f *testing.F) {
	f.Add(`{"labels":{"match":"7"},"annotations":{"a":"b"},"counters":{"rooms":{"countDiff":1,"capacity":3}}}`)
	f.Add(`{"lists":{"players":{"addValues":["a"],"deleteValues":["test0"],"capacity":"5"}}}`)
	f.Add(`{"selectors":[{"state":"Allocated"},{}],"counters":{"none":{}}}`)
	f.Add("{\"\xff\":")
	f.Fuzz(func(t *testing.T, body string) {
		fuzzcap.Run(t, func() {
			reply := post(newBackend(BuiltIn(time.Now())), "/local/allocate", body)
			if reply.Code == http.StatusOK {
				require.Regexp(t, `"state": ?"Allocated"`, reply.Body.String())
			} else {
				require.Regexp(t, `^{"code":\d+, ?"message":"[^"]`, reply.Body.String())
			}
		})
	})
}
