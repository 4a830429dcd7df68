package term

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	xterm "golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Tone is a colour or weight, as the parameter of an ANSI sequence.
type Tone string

// The tones. They use the terminal's own palette, so they suit light and dark ones.
const (
	Plain  Tone = ""
	Bold   Tone = "1"
	Dim    Tone = "2"
	Red    Tone = "31"
	Green  Tone = "32"
	Yellow Tone = "33"
	Blue   Tone = "34"
	Purple Tone = "35"
)

// Span is text in a tone.
type Span struct {
	text string
	tone Tone
}

// Of returns a value's text in this tone.
func (t Tone) Of(value any) Span { return Span{Text(fmt.Sprint(value)), t} }

func spanOf(value any) Span {
	if span, ok := value.(Span); ok {
		return span
	}
	return Plain.Of(value)
}

// Printer writes lines and tables. Each part that it is given is a Span, or a value to print plainly.
type Printer struct {
	w        io.Writer
	terminal bool
	colour   bool
}

// NewPrinter uses colour only on a terminal, and not if NO_COLOR is set.
func NewPrinter(w io.Writer) *Printer {
	file, ok := w.(*os.File)
	terminal := ok && xterm.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Printer{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// Line writes the parts, with nothing between them, and a line break.
func (p *Printer) Line(parts ...any) { fmt.Fprintln(p.w, strings.TrimRight(p.join(parts), " ")) }

// Progress writes a line that takes the place of the one before it on a terminal, and follows it elsewhere.
func (p *Printer) Progress(first bool, parts ...any) {
	if !p.terminal {
		p.Line(parts...)
		return
	}
	if !first {
		fmt.Fprint(p.w, "\x1b[A\x1b[K")
	}
	// A line that wrapped could not be taken back by moving up one row.
	fmt.Fprint(p.w, "\x1b[?7l", p.join(parts), "\x1b[?7h\n")
}

func (p *Printer) join(parts []any) string {
	var line strings.Builder
	for _, part := range parts {
		if span := spanOf(part); p.colour && span.tone != Plain && span.text != "" {
			fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", span.tone, span.text)
		} else {
			line.WriteString(span.text)
		}
	}
	return line.String()
}

// Row is one line of a table.
type Row []any

// Header makes a row of the space-separated titles.
func Header(titles string) (row Row) {
	for title := range strings.FieldsSeq(titles) {
		row = append(row, Dim.Of(title))
	}
	return row
}

// maxColumn keeps one long text from being paid for, in spaces, by every row. A longer cell sticks out.
const maxColumn = 120

// Table writes rows in aligned columns, each line after the indent.
func (p *Printer) Table(indent string, rows []Row) {
	widths := map[int]int{}
	width := func(cell any) int { return utf8.RuneCountInString(spanOf(cell).text) }
	for _, row := range rows {
		for i, cell := range row {
			if w := width(cell); w <= maxColumn {
				widths[i] = max(widths[i], w)
			}
		}
	}
	for _, row := range rows {
		parts := []any{indent}
		for i, cell := range row {
			parts = append(parts, cell, strings.Repeat(" ", max(0, widths[i]-width(cell))+2))
		}
		p.Line(parts...)
	}
}

// Duration is short and exact enough to read: 12ms, 3.4s, 5m12s, 2d.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(0, d.Milliseconds()))
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return duration.HumanDuration(d)
}

// Age is the time since then, as kubectl shows it.
func Age(then, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(then))) }
