package manifest_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/internal/manifest/manifesttest"
)

const (
	first      = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é\n    --- no marker\n"
	second     = "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: games}\n"
	clean      = first + "---\n" + second
	firstJSON  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"text":"é\n--- no marker\n"}}`
	secondJSON = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b","namespace":"games"}}`
)

func TestEveryFormReadsLikeACleanFile(t *testing.T) {
	forms := manifesttest.Forms(t, clean)
	maps.Copy(forms, map[string]string{
		"joined files": "\ufeff---\n" + first + "\ufeff---\n" + second,
		"end markers":  first + "...\n" + second + "...\n",
		"JSON run":     firstJSON + "\n\t" + secondJSON,
		"JSON in YAML": "--- " + firstJSON + " # one\n---\n" + secondJSON,
		"List":         `{"apiVersion":"v1","kind":"List","items":[` + firstJSON + "," + secondJSON + "]}",
		"empty List":   "apiVersion: v1\nkind: List\n---\n" + clean,
	})
	for name, text := range forms {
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
		first + second:                                       `f.yaml, document 1: line 9: duplicate field "apiVersion", first set in line 1`,
		`{"kind":"A","kind":"B"}`:                            `f.yaml, document 1: duplicate field "kind"`,
		"  apiVersion: v1\n  kind: A\nspec: {}\n":            "f.yaml, document 1: more follows the object",
		"{apiVersion: v1, kind: A} {kind: B}":                "f.yaml, document 1: more follows the object",
		"```yaml\n" + second:                                 "a ` or @ outside quotes",
		"apiVersion: v1\nkind: List\nitems: {}":              "f.yaml, document 1: items: expected a sequence",
		"kind: \xe9\n":                                       "f.yaml: not text",
	} {
		_, err := manifest.Parse("f.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	const want = `{"apiVersion":"v1","kind":"A","more":{"big":9007199254740993,"off":false,"port":2},"spec":{"big":9007199254740993,"off":false,"port":7654}}`
	for _, text := range []string{
		"apiVersion: v1\nkind: A\nspec: &spec {port: 7654.0, big: 9007199254740993, 'off': no}\nmore: {<<: *spec, port: 2}",
		strings.Replace(want, "7654", "7654.0", 1),
	} {
		documents, err := manifest.Parse("f.yaml", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, string(documents[0].JSON))
	}
}

const head = "apiVersion: v1\nkind: A\n"

func nested(levels int) string {
	return `{"apiVersion":"v1","kind":"A","spec":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
}

// aliased has one alias, which stands for that many bytes.
func aliased(bytes int) string { return head + "a: &a " + strings.Repeat("x", bytes-16) + "\nb: *a\n" }

func TestLimitsOfAManifest(t *testing.T) {
	padded := func(bytes int) string { return secondJSON + strings.Repeat(" ", bytes-len(secondJSON)) }
	for name, c := range map[string]struct{ at, past, want string }{
		"size":                    {padded(manifest.MaxSize), padded(manifest.MaxSize + 1), "limit of 32 MiB"},
		"depth of JSON":           {nested(100), nested(101), "limit of 100 levels"},
		"depth of YAML":           {"# YAML\n" + nested(100), "# YAML\n" + nested(101), "limit of 100 levels"},
		"aliases":                 {aliased(1 << 20), aliased(1<<20 + 1), "line 4: aliases stand for more than the limit of 1 MiB"},
		"aliases of a whole file": {aliased(1<<19) + "---\n" + aliased(1<<19), aliased(1<<19) + "---\n" + aliased(1<<19+1), "document 2: line 9: aliases"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Parse("f.yaml", []byte(c.at))
			require.NoError(t, err)
			_, err = manifest.Parse("f.yaml", []byte(c.past))
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestASmallFileThatWouldGrowHugeIsRefusedCheaply(t *testing.T) {
	laughs := head + "a0: &a0 [x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"aliases of aliases":       {laughs, "aliases"},
		"aliases of one long text": {head + "a: &a " + strings.Repeat("x", 50_000) + "\nb: [" + strings.Repeat("*a,", 15_000) + "]", "aliases"},
		"an anchor in itself":      {head + "a: &a [*a]", "aliases"},
		"Lists in Lists":           {strings.Repeat(`{"apiVersion":"v1","kind":"List","items":[`, 4000) + strings.Repeat("]}", 4000), "levels"},
		"brackets without end":     {head + "a: " + strings.Repeat("[", 1<<20), "depth"},
	} {
		t.Run(name, func(t *testing.T) {
			fuzzcap.Run(t, func() {
				_, err := manifest.Parse("f.yaml", []byte(c.text))
				assert.ErrorContains(t, err, c.want)
			})
		})
	}
}
