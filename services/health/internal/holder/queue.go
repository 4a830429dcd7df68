package holder

import (
	"errors"
	"slices"
)

// These bound the changes waiting for one server. They leave room for a sidecar's whole backlog, several times over.
const (
	maxQueue      = 4096
	maxQueueBytes = 8 << 20
)

// ErrQueueFull says that a server has too many changes waiting.
var ErrQueueFull = errors.New("too many changes are waiting for this server")

// queue is the requests that wait to be judged, oldest first.
type queue struct {
	requests []*request
	bytes    int
}

func (q *queue) isEmpty() bool { return len(q.requests) == 0 }

// push takes all of the requests, or none.
func (q *queue) push(requests []*request) error {
	bytes := bytesOf(requests)
	fits := func() bool { return len(q.requests)+len(requests) <= maxQueue && q.bytes+bytes <= maxQueueBytes }
	if !fits() {
		if q.dropAbandoned(); !fits() {
			return ErrQueueFull
		}
	}
	q.requests, q.bytes = append(q.requests, requests...), q.bytes+bytes
	return nil
}

// putBack returns requests to the front, whatever the limits say.
func (q *queue) putBack(requests []*request) {
	q.requests, q.bytes = slices.Concat(requests, q.requests), q.bytes+bytesOf(requests)
}

// takeWhile removes requests from the front for as long as take wants them.
func (q *queue) takeWhile(take func(*request) bool) {
	for !q.isEmpty() && take(q.requests[0]) {
		q.bytes -= q.requests[0].bytes
		q.requests[0], q.requests = nil, q.requests[1:]
	}
}

func (q *queue) drop(unwanted func(*request) bool) {
	q.requests = slices.DeleteFunc(q.requests, unwanted)
	q.bytes = bytesOf(q.requests)
}

func (q *queue) dropAbandoned() { q.drop((*request).isAbandoned) }

func bytesOf(requests []*request) (total int) {
	for _, r := range requests {
		total += r.bytes
	}
	return total
}
