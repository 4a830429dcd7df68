package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// row is one measure, with its value in each run.
type row struct {
	Name   string    `json:"name"`
	Unit   string    `json:"unit"`
	Values []float64 `json:"values"`
}

// results keeps its rows in the order of their first value.
type results struct {
	Rows []*row `json:"rows"`
	// Faults are broken promises, such as a server given out twice. Any of them fails the benchmark.
	Faults []string `json:"faults"`
}

func (r *results) find(name string) *row {
	if i := slices.IndexFunc(r.Rows, func(row *row) bool { return row.Name == name }); i >= 0 {
		return r.Rows[i]
	}
	return nil
}

// record drops a value that is no number, such as the latency of no requests.
func (r *results) record(name string, value float64, unit string) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	if r.find(name) == nil {
		r.Rows = append(r.Rows, &row{Name: name, Unit: unit})
	}
	r.find(name).Values = append(r.find(name).Values, value)
}

// compare records how a row's latest value relates to another's, if both have been measured.
func (r *results) compare(name, base, title string) {
	if row, base := r.find(name), r.find(base); row != nil && base != nil {
		r.record(title, row.Values[len(row.Values)-1]/base.Values[len(base.Values)-1], "x")
	}
}

func (r *results) fault(format string, args ...any) {
	r.Faults = append(r.Faults, fmt.Sprintf(format, args...))
}

func (r *results) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tMEDIAN\tRANGE\tRUNS")
	for _, row := range r.Rows {
		fmt.Fprintf(table, "%s\t%s %s\t%s to %s\t%d\n", row.Name, round(median(row.Values)), row.Unit,
			round(slices.Min(row.Values)), round(slices.Max(row.Values)), len(row.Values))
	}
	table.Flush()
	for _, fault := range r.Faults {
		fmt.Fprintln(out, "FAULT:", fault)
	}
}

func (r *results) save(file string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}

// round keeps about three digits.
func round(value float64) string {
	decimals := 0
	if size := math.Abs(value); size != math.Trunc(size) {
		decimals = min(3, max(0, 2-int(math.Floor(math.Log10(size)))))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is by nearest rank, so it is always a value that occurred.
func percentile(values []float64, percent int) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}

func milliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }
