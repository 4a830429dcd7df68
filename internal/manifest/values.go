package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// maxDepth is how deep mappings and sequences may nest. A CRD that spells out a Pod template needs about 40.
const maxDepth = 100

// values yields each document that is not empty. It ends after an error.
func values(text string) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		converter := newConverter()
		for linesBefore, part := range yamlDocuments(text) {
			run, failure := toJSON(converter, part, linesBefore)
			for _, raw := range run {
				value, err := decodeJSON(raw)
				if err != nil {
					yield(nil, err)
					return
				}
				if value != nil && !yield(value, nil) {
					return
				}
			}
			if failure != nil {
				yield(nil, failure)
				return
			}
		}
	}
}

// yamlDocuments yields the text between document markers, with the number of lines that precede it.
func yamlDocuments(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var start, offset, startLine, lineNumber int
		for line := range strings.Lines(text) {
			if isMarker(line) {
				if !yield(startLine, text[start:offset]) {
					return
				}
				start, startLine = offset+len("---"), lineNumber
			}
			offset += len(line)
			lineNumber++
		}
		yield(startLine, text[start:])
	}
}

func isMarker(line string) bool {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return false
	}
	return len(line) == 3 || strings.ContainsRune(" \t\n", rune(line[3]))
}

// toJSON reads one YAML document, or a run of JSON values such as jq prints. An error follows the values before it.
func toJSON(converter *converter, part string, linesBefore int) ([][]byte, error) {
	trimmed := strings.TrimSpace(part)
	if trimmed == "" {
		return nil, nil
	}
	if strings.HasPrefix(trimmed, "{") {
		// Only YAML has comments and unquoted keys, and only JSON has several values in a row.
		run, err := jsonRun(trimmed)
		if err == nil || len(run) > 0 && !strings.HasPrefix(strings.TrimSpace(trimmed[len(run[0]):]), "#") {
			return run, err
		}
	}
	value, err := converter.toJSON(part, linesBefore)
	if err != nil {
		return nil, err
	}
	return [][]byte{value}, nil
}

func jsonRun(text string) (run [][]byte, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return run, nil
		} else if err != nil {
			return run, err
		}
		run = append(run, value)
	}
}

// decodeJSON reads numbers as kubectl does, so 7.0 is 7 whichever syntax it was written in.
func decodeJSON(raw []byte) (value any, err error) {
	duplicates, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return nil, err
	case isDeeperThan(maxDepth, value):
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	case len(duplicates) > 0:
		return nil, duplicates[0]
	}
	return value, nil
}

func isDeeperThan(levels int, value any) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(children, func(child any) bool { return isDeeperThan(levels-1, child) })
}
