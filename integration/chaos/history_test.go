package chaos

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// event is something that a matchmaker or a game was told.
type event struct {
	kind eventKind
	// server is who it is about, and key the request that it belongs to.
	server, key string
}

type eventKind string

const (
	tookServer  eventKind = "took the server"
	gaveServer  eventKind = "called Ready"
	tookSeat    eventKind = "took a seat"
	vacatedSeat eventKind = "vacated a seat"
)

// history is what the users of Stadion saw during a run.
type history struct {
	began time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	violations []string
}

// record notes an operation that took effect between its call and now.
func (h *history) record(called time.Time, e event) { h.add(called, int64(time.Since(h.began)), e) }

// recordQueued notes an SDK call, which may return while it is still on its way to be stored.
func (h *history) recordQueued(called time.Time, e event) { h.add(called, math.MaxInt64, e) }

func (h *history) add(called time.Time, returned int64, e event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Input: e, Call: int64(called.Sub(h.began)), Return: returned})
}

func (h *history) violation(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.violations = append(h.violations, fmt.Sprintf(format, args...))
}

// check returns every violation: those seen at the time, and each server whose operations fit no order.
func (h *history) check() []string {
	byServer := map[string][]porcupine.Operation{}
	for _, operation := range h.operations {
		server := operation.Input.(event).server
		byServer[server] = append(byServer[server], operation)
	}
	for server, operations := range byServer {
		if result := porcupine.CheckOperationsTimeout(serverModel, operations, time.Minute); result != porcupine.Ok {
			h.violation("%s, or a seat on it, was given twice (%s): %v", server, result, operations)
		}
	}
	return h.violations
}

// serverModel is one server as it should behave. Its state is the keys that hold it, or its seats, joined by spaces.
var serverModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		holders, e := strings.Fields(state.(string)), input.(event)
		switch e.kind {
		case tookServer:
			return len(holders) == 0, e.key
		case tookSeat:
			return len(holders) < seats, strings.Join(slices.Sorted(slices.Values(append(holders, e.key))), " ")
		default:
			return slices.Contains(holders, e.key), strings.Join(slices.DeleteFunc(holders, func(key string) bool { return key == e.key }), " ")
		}
	},
}
