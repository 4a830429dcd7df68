package local

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Checklist is test mode: it tells the author of an SDK whether their client made just the calls that it should.
type Checklist struct {
	expected []string
	server   *healthv1.Server

	mu   sync.Mutex
	made map[string]bool
}

// NewChecklist expects the named calls on the given server.
func NewChecklist(expected []string, server *healthv1.Server) *Checklist {
	return &Checklist{expected: expected, server: server, made: map[string]bool{}}
}

// Record notes a call.
func (c *Checklist) Record(method string, request any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, counts := range c.namesOf(method, request) {
		if counts {
			c.made[name] = true
		}
	}
}

// namesOf says which names a call ticks off. Some count only with a value that shows the client read the server.
func (c *Checklist) namesOf(method string, request any) map[string]bool {
	name := strings.ToLower(path.Base(method))
	switch method {
	case sdkpb.SDK_GetGameServer_FullMethodName:
		name = "gameserver"
	case sdkpb.SDK_WatchGameServer_FullMethodName:
		name = "watch"
	case sdkpb.SDK_SetLabel_FullMethodName:
		created := strconv.FormatInt(c.server.GetCreatedAt().GetSeconds(), 10)
		return map[string]bool{name: request.(*sdkpb.KeyValue).GetValue() == created}
	case sdkpb.SDK_SetAnnotation_FullMethodName:
		return map[string]bool{name: request.(*sdkpb.KeyValue).GetValue() == c.server.GetUid()}
	case alpha.SDK_PlayerConnect_FullMethodName:
		return map[string]bool{name: request.(*alpha.PlayerID).GetPlayerID() == "1234"}
	case beta.SDK_UpdateCounter_FullMethodName:
		update := request.(*beta.UpdateCounterRequest).GetCounterUpdateRequest()
		return map[string]bool{
			name:                 update.GetCountDiff() != 0,
			"setcountcounter":    update.GetCount() != nil,
			"setcapacitycounter": update.GetCapacity() != nil,
		}
	}
	return map[string]bool{name: true}
}

// Check compares the calls that were made with those expected, as sets.
func (c *Checklist) Check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	missing := slices.DeleteFunc(slices.Clone(c.expected), func(name string) bool { return c.made[name] })
	unexpected := slices.DeleteFunc(slices.Sorted(maps.Keys(c.made)), func(name string) bool { return slices.Contains(c.expected, name) })
	if len(missing)+len(unexpected) > 0 {
		return fmt.Errorf("the calls differ from --test: missing %v, unexpected %v", missing, unexpected)
	}
	return nil
}
