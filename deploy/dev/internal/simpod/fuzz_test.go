package simpod

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzScript(f *testing.F) {
	f.Add("500ms", "Ready", "OOMKilled", "2")
	f.Add("never", "", "3", "")
	f.Add("-1s", "Later", "x", "-1")
	f.Fuzz(func(t *testing.T, length, end, exit, runs string) {
		fuzzcap.Run(t, func() {
			s, err := parseScript(map[string]string{devenv.MatchLength: length, devenv.MatchEnd: end, devenv.Exit: exit, devenv.ExitRuns: runs})
			if err != nil {
				require.ErrorContains(t, err, "annotation dev.stadion.dev/")
				return
			}
			require.True(t, s.matchLength >= 0 && s.exit.Code >= 0 && s.exitRuns >= 0, "%+v", s)
		})
	})
}
