package lifecycle

import (
	"time"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

const (
	// MaxAnnotationBytes is Kubernetes' 256 KiB, less room for the history and the ledger.
	MaxAnnotationBytes = 232 << 10
	// MaxDataBytes bounds a server's labels, annotations, lists and players together, as JSON. It leaves half of
	// etcd's 1.5 MiB to the rest of the object.
	MaxDataBytes = 768 << 10
	// MaxReceipts is how many allocations a server remembers. One write must hold fewer.
	MaxReceipts = 128
	// KeyLifetime is how long a request's key stands for its allocation.
	KeyLifetime = 10 * time.Minute

	maxHistory      = 10
	maxMessageBytes = 300
	maxRefused      = 16
)

// checkSize refuses a change that has grown the server past what can be stored.
func checkSize(s *healthv1.Server) *healthv1.Refusal {
	annotations := 0
	for key, value := range s.Annotations {
		annotations += len(key) + len(value)
	}
	if annotations > MaxAnnotationBytes {
		return refuse(healthv1.Refusal_REASON_INVALID,
			"invalid annotation: the server's annotations would take %d bytes, and may take %d", annotations, MaxAnnotationBytes)
	}

	size := jsonSize(s.GetPlayers().GetIds()...)
	for _, metadata := range []map[string]string{s.Labels, s.Annotations} {
		for key, value := range metadata {
			size += jsonSize(key, value)
		}
	}
	for _, list := range s.Lists {
		size += jsonSize(list.Values...)
	}
	if size > MaxDataBytes {
		return refuse(healthv1.Refusal_REASON_INVALID,
			"out of range. The server's labels, annotations, lists and players would take %d bytes, and may take %d", size, MaxDataBytes)
	}
	return nil
}

// jsonSize is at least the space that the texts take in JSON, where an escaped character takes up to six bytes.
func jsonSize(texts ...string) int {
	size := 0
	for _, text := range texts {
		size += len(text) + len(`"",`)
		for _, r := range text {
			switch {
			case r == '"' || r == '\\':
				size++
			case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029':
				size += 5
			}
		}
	}
	return size
}
