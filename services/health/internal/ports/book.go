package ports

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// Book counts the Pods that use each host port. A number is picked before the Pod has a node, and can be used once on
// every node, so the least used number is the likeliest to fit. The scheduler keeps equal numbers apart; the book is
// only advice, and is rebuilt from the Pods after a restart.
type Book struct {
	ranges Ranges

	mu      sync.Mutex
	held    map[types.UID][]int32
	own     map[int32]int
	foreign map[int32]int
	// next makes picks go round each range, so that a number just freed is not reused while old players still send to it.
	next map[string]int32
}

// NewBook returns a book in which every port is free.
func NewBook(ranges Ranges) *Book {
	b := &Book{ranges: ranges, held: map[types.UID][]int32{}, own: map[int32]int{}, next: map[string]int32{}}
	for name, r := range ranges {
		b.next[name] = rand.Int32N(r.size())
	}
	return b
}

// Pick returns the ports with a number in each that is Dynamic or Passthrough, and holds those for the server.
func (b *Book) Pick(server types.UID, ports []agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error) {
	if faults := b.ranges.Check(ports); len(faults) > 0 {
		return nil, faults.ToAggregate()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hold(server, nil)

	ports = slices.Clone(ports)
	var taken []int32
	for _, port := range ports {
		if port.PortPolicy == agonesv1.Static {
			taken = append(taken, port.HostPort)
		}
	}
	for i := range ports {
		port := &ports[i]
		if !port.IsPicked() {
			continue
		}
		number, _ := b.leastUsed(port.Range, taken)
		if number == 0 {
			return nil, fmt.Errorf("port range %q has too few ports for this server", port.Range)
		}
		b.next[port.Range] = number - b.ranges[port.Range].Min + 1
		taken = append(taken, number)
		port.HostPort = number
		if port.PortPolicy == agonesv1.Passthrough {
			port.ContainerPort = number
		}
	}
	b.hold(server, taken)
	return ports, nil
}

func (b *Book) leastUsed(rangeName string, taken []int32) (number int32, users int) {
	r, start := b.ranges[rangeName], b.next[rangeName]
	users = math.MaxInt
	for i := int32(0); i < r.size() && users > 0; i++ {
		port := r.Min + (start+i)%r.size()
		if n := b.own[port] + b.foreign[port]; n < users && !slices.Contains(taken, port) {
			number, users = port, n
		}
	}
	return number, users
}

// HasBetter reports whether picking again would give the server a number that fewer other Pods use. Each such move
// evens out the use of the ports, so servers cannot move for ever.
func (b *Book) HasBetter(server types.UID, ports []agonesv1.GameServerPort) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(ports, func(port agonesv1.GameServerPort) bool {
		if _, known := b.ranges[port.Range]; !known || !port.IsPicked() {
			return false
		}
		_, users := b.leastUsed(port.Range, b.held[server])
		return users < b.own[port.HostPort]+b.foreign[port.HostPort]-1
	})
}

// Hold records the host ports of a server's Pod, in place of any that it held. None releases them.
func (b *Book) Hold(server types.UID, numbers []int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hold(server, numbers)
}

func (b *Book) hold(server types.UID, numbers []int32) {
	for _, number := range b.held[server] {
		b.own[number]--
	}
	delete(b.held, server)
	if len(numbers) == 0 {
		return
	}
	b.held[server] = slices.Compact(slices.Sorted(slices.Values(numbers)))
	for _, number := range b.held[server] {
		b.own[number]++
	}
}

// SetForeign records how many Pods that are not game servers use each host port.
func (b *Book) SetForeign(users map[int32]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.foreign = users
}
