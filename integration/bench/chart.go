package main

import (
	"fmt"
	"html"
	"strings"
)

// panels are the headline measures, at the benchmark's default sizes.
var panels = []struct{ row, title, better string }{
	{"latency: p50", "Allocation at 20 a second, median", "less"},
	{"burst: rate", "Allocations in a burst", "more"},
	{"shared: rate", "Places on shared servers", "more"},
	{"scale-up: from 0 to 1000 Ready", "A Fleet from 0 to 1,000 Ready", "less"},
	{"churn: matches, sustained", "Matches, sustained", "more"},
	{"life: API writes of the server, its Pod and Events", "API writes in a server's life", "less"},
}

const (
	panelWidth, labelWidth, longestBar = 420, 116, 210
	lineHeight, barHeight, margin      = 22, 14, 16
)

// chart draws each side's median as a bar, with the first side's in colour. Each panel has its own linear scale.
func chart(sides []*side) []byte {
	panelHeight := (len(sides)+1)*lineHeight + margin
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n",
		2*panelWidth+margin, (len(panels)+1)/2*panelHeight+margin)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, panel := range panels {
		x, y := margin+i%2*panelWidth, margin+barHeight+i/2*panelHeight
		fmt.Fprintf(&svg, `<text x="%d" y="%d" font-weight="bold">%s <tspan font-weight="normal" fill="#59636e">(%s is better)</tspan></text>`+"\n",
			x, y, html.EscapeString(panel.title), panel.better)
		largest := 0.0
		for _, s := range sides {
			if row := s.find(panel.row); row != nil {
				largest = max(largest, median(row.Values))
			}
		}
		for n, s := range sides {
			row, colour := s.find(panel.row), "#a8b1ba"
			if y += lineHeight; row == nil || largest == 0 {
				continue
			}
			if n == 0 {
				colour = "#0969da"
			}
			length := max(1, int(longestBar*median(row.Values)/largest))
			fmt.Fprintf(&svg, `<text x="%d" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%s</text>`+"\n",
				x, y, html.EscapeString(s.name), x+labelWidth, y-barHeight+2, length, barHeight, colour,
				x+labelWidth+length+6, y, html.EscapeString(row.middle()))
		}
	}
	return []byte(svg.String() + "</svg>\n")
}
