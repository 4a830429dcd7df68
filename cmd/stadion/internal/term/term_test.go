package term

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestControlCharactersAreSpeltOut(t *testing.T) {
	require.Equal(t, `\x1b[2Jé 世界\r\n\u009b\u202e\a`, Text("\x1b[2Jé 世界\r\n\u009b\u202e\a"))
	require.Equal(t, "\uFFFD[2J", Text("\x9b[2J"))
	require.Equal(t, "one\n  two\\x1b", Lines("one\ntwo\x1b\n"))
}

func TestJSONKeepsTheValueAndHoldsNothingThatATerminalActsOn(t *testing.T) {
	for seed := range 200 {
		value := rapid.String().Example(seed) + "\u009b\u202e\x7f\U000e0001"
		var out strings.Builder
		require.NoError(t, JSON(&out, value))
		require.False(t, strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), func(r rune) bool { return !unicode.IsGraphic(r) }))
		var decoded string
		require.NoError(t, json.Unmarshal([]byte(out.String()), &decoded))
		require.Equal(t, value, decoded)
	}
}

func TestColumnsAlignWhateverTheirColour(t *testing.T) {
	var out strings.Builder
	(&Printer{w: &out, colour: true}).Table("", []Row{{Red.Of("é"), 1}, {"a\tb", 22}})
	require.Equal(t, "\x1b[31mé\x1b[0m     1\na\\tb  22\n", out.String())
}

func TestOneLongCellDoesNotWidenEveryRow(t *testing.T) {
	for size, want := range map[int]string{maxColumn: "a" + strings.Repeat(" ", maxColumn+1) + "1", maxColumn + 1: "a  1"} {
		var out strings.Builder
		long := strings.Repeat("x", size)
		NewPrinter(&out).Table("", []Row{{"a", 1}, {long, 2}})
		require.Equal(t, want+"\n"+long+"  2\n", out.String())
	}
}
