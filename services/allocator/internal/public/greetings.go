package public

import (
	"net"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxGreetings bounds the memory that callers can take before they have shown who they are.
const maxGreetings = 2048

// greetings are the connections that no server has been handed yet.
type greetings struct {
	mu    sync.Mutex
	conns *simplelru.LRU[net.Conn, struct{}]
}

func newGreetings() *greetings {
	conns, _ := simplelru.NewLRU[net.Conn, struct{}](maxGreetings, nil) // It fails only for a size below 1.
	return &greetings{conns: conns}
}

// begin makes room by closing the oldest. Refusing the newest would let silent connections keep everybody out.
func (g *greetings) begin(c net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.conns.Len() == maxGreetings {
		oldest, _, _ := g.conns.RemoveOldest()
		oldest.Close()
	}
	g.conns.Add(c, struct{}{})
}

func (g *greetings) end(c net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.conns.Remove(c)
}
