package claims

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

// FuzzRedisReply checks that whatever answers in Redis's place, an outcome refers only to what was claimed.
func FuzzRedisReply(f *testing.F) {
	f.Add("", "", uint8(2), "", int64(1))
	f.Add("", "", uint8(2), "pin", int64(2))
	f.Add("key", "old", uint8(0), "old", int64(-2))
	f.Fuzz(func(t *testing.T, key, replaces string, locks uint8, text string, number int64) {
		fuzzcap.Run(t, func() {
			claim := Claim{Key: key, Replaces: replaces, Locks: make([]string, locks)}
			for _, reply := range []any{text, number, nil, []any{text, number}} {
				outcome, err := readReply(claim, reply)
				if err != nil {
					require.ErrorContains(t, err, "unexpected reply")
					continue
				}
				require.True(t, -1 <= outcome.Won && outcome.Won < int(locks), outcome.Won)
				if outcome.Pin != "" {
					require.NotEmpty(t, key)
					require.NotEqual(t, replaces, outcome.Pin, "the caller would ask again for ever")
				}
			}
		})
	})
}
