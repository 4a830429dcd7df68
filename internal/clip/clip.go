// Package clip bounds text that goes into a status or a protobuf message, both of which must be valid UTF-8.
package clip

import "strings"

// Text returns what is valid UTF-8 of a text's first maxBytes, so a character that the cut splits is left out.
func Text(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
