package span

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzTraceparent(f *testing.F) {
	f.Add(sampledParent)
	f.Add("00-0af7651916cd43dd8448eb211c80319c-b7ad6b716920333g-01")
	f.Add("---")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			if traceID, spanID, sampled := parseParent(text); sampled {
				assert.Contains(t, strings.ToLower(text), hex.EncodeToString(traceID)+"-"+hex.EncodeToString(spanID))
			}
		})
	})
}
