package allocate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzAllocationFile(f *testing.F) {
	f.Add(olderSelectors)
	f.Add(head + "spec: {selectors: [{counters: {a: {minCount: 1}}}, null], counters: {a: {action: Increment}}, lists: {b: null}, priorities: [{}]}")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			request, err := Options{File: "-"}.Request(strings.NewReader(text))
			if err != nil {
				require.Regexp(t, `^standard input.* \S`, err.Error())
				return
			}
			if request.Default(); len(request.Validate()) == 0 {
				if _, err := allocationwire.ToRequest(request); err != nil {
					require.NotEmpty(t, err.Error())
				}
			}
		})
	})
}
