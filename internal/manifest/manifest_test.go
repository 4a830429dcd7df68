package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"stadion.dev/stadion/internal/manifest"
)

const (
	first      = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é\n    --- no marker\n"
	second     = "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: games}\n"
	clean      = first + "---\n" + second
	firstJSON  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"text":"é\n--- no marker\n"}}`
	secondJSON = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b","namespace":"games"}}`
)

func TestEveryFormReadsLikeACleanFile(t *testing.T) {
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(windows)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":               clean,
		"CRLF":                windows,
		"BOM":                 "\ufeff" + clean,
		"joined files":        "\ufeff---\n" + first + "\ufeff---\n" + second,
		"UTF-16 LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":           utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 without mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"empty documents":     "# hello\n---\n---\n" + first + "--- # two\n\n---\n" + second + "---",
		"end markers":         first + "...\n" + second + "...\n",
		"JSON run":            firstJSON + "\n\t" + secondJSON,
		"JSON in YAML":        "--- " + firstJSON + " # one\n---\n" + secondJSON,
		"List":                `{"apiVersion":"v1","kind":"List","items":[` + firstJSON + "," + secondJSON + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			documents, err := manifest.Parse("f.yaml", []byte(text))
			require.NoError(t, err)
			require.Len(t, documents, 2)
			assert.JSONEq(t, firstJSON, string(documents[0].JSON))
			assert.JSONEq(t, secondJSON, string(documents[1].JSON))
			assert.Equal(t, []string{"Secret", "games", "b"}, []string{documents[1].Kind, documents[1].Namespace, documents[1].Name})
		})
	}
}

func TestErrorsNameTheFileAndTheDocument(t *testing.T) {
	for text, want := range map[string]string{
		first + "---\nkind: A\n\tb: c\n":                     "f.yaml, document 2: yaml: line 11",
		first + "---\n- a\n":                                 "f.yaml, document 2: not a Kubernetes object",
		"apiVersion: v1\n":                                   "f.yaml, document 1: kind: Required value",
		"apiVersion: v1\nkind: A\nmetadata: {name: 7}":       "f.yaml, document 1: metadata.name: a value of type number",
		"apiVersion: v1\nkind: List\nitems: [{kind: Fleet}]": "f.yaml, document 1, items[0]: apiVersion: Required value",
		firstJSON + `{"kind":`:                               "f.yaml, document 2: unexpected EOF",
		"kind: \xe9\n":                                       "f.yaml: not text",
	} {
		_, err := manifest.Parse("f.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}
