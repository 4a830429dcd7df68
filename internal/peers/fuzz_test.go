package peers

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzFlag(f *testing.F) {
	for _, seed := range []string{"", "b:2, a:1,b:2,", "[::1]:9000", "service:stadion-health", " service:80", "a:0", "a b:1", "health.:+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			var flag, again Flag
			if err := flag.Set(text); err != nil {
				require.Regexp(t, `^".*" is (not|neither) `, err.Error(), "a refusal quotes what is wrong")
				return
			}
			require.NoError(t, again.Set(flag.String()))
			require.Equal(t, flag, again)
			for _, address := range flag.addresses {
				_, _, err := net.SplitHostPort(address)
				require.NoError(t, err)
			}
		})
	})
}
