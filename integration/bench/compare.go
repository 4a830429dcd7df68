package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// side is all the runs of one product, with one set of settings.
type side struct {
	name string
	results
}

// readSides takes NAME=FILE values. The runs in files of one name are pooled.
func readSides(values []string) ([]*side, error) {
	var sides []*side
	for _, value := range values {
		name, file, ok := strings.Cut(value, "=")
		if !ok {
			return nil, fmt.Errorf("--compare: %q is not NAME=FILE", value)
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var read results
		if err := json.Unmarshal(data, &read); err != nil {
			return nil, fmt.Errorf("%s is not what --json writes: %w", file, err)
		}
		i := slices.IndexFunc(sides, func(s *side) bool { return s.name == name })
		if i < 0 {
			i, sides = len(sides), append(sides, &side{name: name})
		}
		sides[i].absorb(&read)
	}
	return sides, nil
}

func (r *results) absorb(other *results) {
	for _, row := range other.Rows {
		for _, value := range row.Values {
			r.record(row.Name, value, row.Unit)
		}
	}
	r.Faults = append(r.Faults, other.Faults...)
}

// printSides writes a Markdown table with a column for each side.
func printSides(out io.Writer, sides []*side) {
	var all results
	fmt.Fprint(out, "| |")
	for _, s := range sides {
		all.absorb(&s.results)
		fmt.Fprintf(out, " %s |", s.name)
	}
	fmt.Fprintf(out, "\n|%s\n", strings.Repeat("---|", len(sides)+1))
	for _, measure := range all.Rows {
		fmt.Fprintf(out, "| %s |", measure.Name)
		for _, s := range sides {
			fmt.Fprintf(out, " %s |", s.find(measure.Name).cell())
		}
		fmt.Fprintln(out)
	}
	for _, s := range sides {
		for _, fault := range s.Faults {
			fmt.Fprintf(out, "FAULT of %s: %s\n", s.name, fault)
		}
	}
}

func (r *row) cell() string {
	if r == nil {
		return ""
	}
	text := r.middle()
	if low, high := round(slices.Min(r.Values)), round(slices.Max(r.Values)); low != high {
		text += fmt.Sprintf(" (%s to %s)", low, high)
	}
	return text
}

func (r *row) middle() string {
	return strings.TrimSpace(strings.Replace(round(median(r.Values))+" "+r.Unit, " /", "/", 1))
}

func compare(o options) error {
	sides, err := readSides(o.sides)
	if err != nil {
		return err
	}
	printSides(os.Stdout, sides)
	if o.chartFile == "" {
		return nil
	}
	return os.WriteFile(o.chartFile, chart(sides), 0o644)
}
