package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/internal/manifest/manifesttest"
)

func FuzzManifest(f *testing.F) {
	for _, text := range manifesttest.Forms(f, clean) {
		f.Add([]byte(text))
	}
	f.Add([]byte(firstJSON + secondJSON))
	f.Add([]byte(nested(100)))
	f.Add([]byte("apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: A, data: !!binary aGk=}\n- {<<: *a, kind: B, 1: .inf}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Run(t, func() {
			documents, err := manifest.Parse("f.yaml", data)
			if err != nil {
				require.Regexp(t, `^f\.yaml(, document \d+.*)?: \S`, err.Error())
			}
			for _, document := range documents {
				again, err := manifest.Parse("f.yaml", document.JSON)
				require.NoError(t, err, "what was read can be read again")
				require.Len(t, again, 1)
				require.JSONEq(t, string(document.JSON), string(again[0].JSON))
			}
		})
	})
}
