package lifecycle

import (
	"maps"
	"strings"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Kubernetes' rules for keys and label values are restated here, because its own package would cost every sidecar
// memory. A property test holds the two together.
const (
	maxNameLength   = 63
	maxPrefixLength = 253
	nameRule        = "letters, digits, '-', '_' and '.', starting and ending with a letter or digit"
)

// setMetadata merges labels and annotations, or refuses what could never be stored.
func (d *draft) setMetadata(labels, annotations map[string]string) *healthv1.Refusal {
	for key, value := range labels {
		if !isKey(key) {
			return refuseKey("label", key)
		}
		if value != "" && !isName(value) {
			return refuse(healthv1.Refusal_REASON_INVALID,
				"invalid label value %.80q for %q: it must be at most %d %s", value, key, maxNameLength, nameRule)
		}
	}
	for key := range annotations {
		if !isKey(strings.ToLower(key)) {
			return refuseKey("annotation", key)
		}
		if key == names.HistoryAnnotation || key == names.LedgerAnnotation {
			return refuse(healthv1.Refusal_REASON_INVALID, "invalid annotation key %q: only Stadion writes it", key)
		}
	}

	s := d.Server
	if holdsAll(s.Labels, labels) && holdsAll(s.Annotations, annotations) {
		return nil
	}
	s.Labels, s.Annotations = merged(s.Labels, labels), merged(s.Annotations, annotations)
	d.Changed = true
	return checkSize(s)
}

func refuseKey(kind, key string) *healthv1.Refusal {
	return refuse(healthv1.Refusal_REASON_INVALID,
		"invalid %s key %.120q: it must have at most one '/', and after it at most %d %s", kind, key, maxNameLength, nameRule)
}

func holdsAll(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// merged returns the original if there is nothing to add, and otherwise a copy.
func merged[V any](original, additions map[string]V) map[string]V {
	if len(additions) == 0 {
		return original
	}
	result := make(map[string]V, len(original)+len(additions))
	maps.Copy(result, original)
	maps.Copy(result, additions)
	return result
}

func isKey(key string) bool {
	prefix, name, found := strings.Cut(key, "/")
	if !found {
		return isName(key)
	}
	if len(prefix) > maxPrefixLength || strings.ContainsFunc(prefix, func(r rune) bool { return r == '_' || 'A' <= r && r <= 'Z' }) {
		return false
	}
	for part := range strings.SplitSeq(prefix, ".") {
		if !isWord(part) {
			return false
		}
	}
	return isName(name)
}

func isName(name string) bool { return len(name) <= maxNameLength && isWord(name) }

func isWord(word string) bool {
	for i, c := range []byte(word) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		joiner := (c == '-' || c == '_' || c == '.') && 0 < i && i < len(word)-1
		if !alphanumeric && !joiner {
			return false
		}
	}
	return word != ""
}
