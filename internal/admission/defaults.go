package admission

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// tree returns a value as generic JSON, with its integers exact.
func tree(value any) any {
	var result any
	if text, err := json.Marshal(value); err != nil || kjson.Unmarshal(text, &result) != nil {
		return nil
	}
	return result
}

// withDefaults returns what the user sent, plus the difference that defaulting made between before and after. Sending
// back the Go object instead would drop unknown fields and spelled-out zero values, and add empty ones: drift, to a
// GitOps tool.
func withDefaults(sent, before, after any) any {
	if after == nil || reflect.DeepEqual(before, after) {
		return sent
	}
	switch after := after.(type) {
	case map[string]any:
		if fields, ok := sent.(map[string]any); ok || sent == nil {
			earlier, _ := before.(map[string]any)
			return fieldsWithDefaults(fields, earlier, after)
		}
	case []any:
		items, ok := sent.([]any)
		if earlier, _ := before.([]any); (ok || sent == nil) && len(earlier) == len(items) {
			return itemsWithDefaults(items, earlier, after)
		}
	default:
		if sent == nil || reflect.ValueOf(sent).IsZero() || reflect.DeepEqual(sent, before) {
			return after
		}
	}
	// The Go type did not understand what was sent, so its default is no substitute.
	return sent
}

func fieldsWithDefaults(sent, before, after map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, sent)
	for name := range after {
		if value := withDefaults(sent[name], before[name], after[name]); value != nil {
			result[name] = value
		}
	}
	return result
}

func itemsWithDefaults(sent, before, after []any) []any {
	result := slices.Clone(sent)
	for i, item := range after {
		if i < len(sent) {
			result[i] = withDefaults(sent[i], before[i], item)
		} else {
			result = append(result, withDefaults(nil, nil, item))
		}
	}
	if result == nil {
		return []any{}
	}
	return result
}
