package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
)

// FuzzReply covers what a webhook and a Wasm module answer.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{scaleToSeven, `{"response":{}}`, `{"response":{"scale":true,"replicas":1e99}}`, `[]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Run(t, func() {
			verdict := decodeReply(data)
			if verdict.Outcome == policy.Failed {
				assert.ErrorContains(t, verdict.Err, "the reply")
			} else {
				assert.NoError(t, verdict.Err)
			}
			assert.True(t, verdict.Size >= 0 && verdict.Size <= MaxReplicas)
		})
	})
}
