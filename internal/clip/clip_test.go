package clip

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextIsBoundedAndValid(t *testing.T) {
	for text, want := range map[string]string{"": "", "abcd": "abcd", "abcde": "abcd", "abé": "abé", "abcé": "abc", "a\xffb": "ab"} {
		assert.Equal(t, want, Text(text, 4), "%q", text)
	}
}
