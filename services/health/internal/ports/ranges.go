// Package ports picks host ports for servers.
package ports

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// Range is a span of host ports, both ends included.
type Range struct {
	Min, Max int32
}

func (r Range) size() int32 { return r.Max - r.Min + 1 }

// Ranges are the cluster's port ranges, by name.
type Ranges map[string]Range

// ParseRanges reads texts of the form NAME=MIN-MAX. The default range is 7000-8000 unless one of them sets it.
func ParseRanges(texts []string) (Ranges, error) {
	ranges := Ranges{agonesv1.DefaultPortRange: {7000, 8000}}
	for _, text := range texts {
		name, span, _ := strings.Cut(text, "=")
		low, high, _ := strings.Cut(span, "-")
		first, firstErr := strconv.ParseUint(low, 10, 16)
		last, lastErr := strconv.ParseUint(high, 10, 16)
		if name == "" || firstErr != nil || lastErr != nil || first == 0 || last < first {
			return nil, fmt.Errorf("port range %q must be NAME=MIN-MAX, with 1 <= MIN <= MAX <= 65535", text)
		}
		ranges[name] = Range{int32(first), int32(last)}
	}
	for name, r := range ranges {
		for otherName, other := range ranges {
			if name < otherName && r.Min <= other.Max && other.Min <= r.Max {
				return nil, fmt.Errorf("port ranges %q and %q overlap", name, otherName)
			}
		}
	}
	return ranges, nil
}

// Check reports the ports of a server for which no number can be picked.
func (ranges Ranges) Check(ports []agonesv1.GameServerPort) field.ErrorList {
	var faults field.ErrorList
	asked := map[string]int32{}
	for i, port := range ports {
		if !port.IsPicked() {
			continue
		}
		path := field.NewPath("spec", "ports").Index(i).Child("range")
		r, known := ranges[port.Range]
		if asked[port.Range]++; !known {
			faults = append(faults, field.NotSupported(path, port.Range, slices.Sorted(maps.Keys(ranges))))
		} else if asked[port.Range] == r.size()+1 {
			faults = append(faults, field.Invalid(path, port.Range, fmt.Sprintf("the range holds only %d ports", r.size())))
		}
	}
	return faults
}
