// Package manifesttest writes a text again as editors and shells save it, for the tests of what reads users' files.
package manifesttest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// Encodings returns the text in each encoding and with each line ending, by the name of that form.
func Encodings(t testing.TB, text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(windows)
		require.NoError(t, err)
		return encoded
	}
	return map[string]string{
		"clean":               text,
		"CRLF":                windows,
		"CR":                  strings.ReplaceAll(text, "\n", "\r"),
		"mixed line endings":  strings.Replace(text, "\n", "\r\n", 2),
		"no last line ending": strings.TrimSuffix(text, "\n"),
		"BOM":                 "\ufeff" + windows,
		"UTF-16 LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":           utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 without mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	}
}

// Forms returns a manifest in each of the Encodings, bare and among documents that are empty.
func Forms(t testing.TB, manifest string) map[string]string {
	forms := Encodings(t, manifest)
	for name, text := range Encodings(t, "# Ours\n---\n---\n"+manifest+"--- # nothing\n\n...\n---\n") {
		forms[name+", with empty documents"] = text
	}
	return forms
}
