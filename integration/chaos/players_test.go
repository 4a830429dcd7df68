package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

const (
	// A duel takes a whole server. A lobby is shared, and has a few seats.
	duels, lobbies = "duel", "lobby"
	seats          = 3
	// attemptTimeout is short, so that many requests end with an unknown outcome and are repeated.
	attemptTimeout = 1500 * time.Millisecond
)

// players are the matchmakers of one run, and the games' own calls.
type players struct {
	*history
	rig       *rig
	namespace string
	// redisFails says that the run's faults may keep an allocator from the record of request keys.
	redisFails bool

	lock sync.Mutex
	// served is the server that each key was given.
	served map[string]string
	// unsure holds the keys of which an attempt had an unknown outcome.
	unsure map[string]bool
	// acknowledged and inDoubt are each lobby's SDK calls that added to its log, and to its count of visits.
	acknowledged, inDoubt map[string][]string
}

// allocate repeats a request under one key, on any replica, until it is served.
func (p *players) allocate(random *rand.Rand, key string, request *allocation.AllocationRequest) *allocation.AllocationResponse {
	request.Namespace, request.RequestKey, request.WaitSeconds = p.namespace, key, 1
	attempt := func() (*allocation.AllocationResponse, error) {
		ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
		defer cancel()
		return p.rig.allocators[random.IntN(allocators)].Allocate(ctx, request)
	}
	var err error
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var response *allocation.AllocationResponse
		if response, err = attempt(); err == nil {
			p.note(func() { p.served[key] = response.GameServerName })
			return response
		}
		switch status.Code(err) {
		case codes.ResourceExhausted:
		case codes.Unavailable, codes.DeadlineExceeded:
			p.note(func() { p.unsure[key] = true })
		case codes.FailedPrecondition:
			// The key is spent if its server has gone, and word that it was never given was lost: with the attempt's
			// reply, or on its way to Redis.
			if (p.isUnsure(key) || p.redisFails) && strings.Contains(err.Error(), "no longer exists") {
				return nil
			}
			fallthrough
		default:
			p.violation("request %s failed: %v", key, err)
			return nil
		}
	}
	p.violation("request %s was never served: %v", key, err)
	return nil
}

func (p *players) isUnsure(key string) (unsure bool) {
	p.note(func() { unsure = p.unsure[key] })
	return unsure
}

func (p *players) note(change func()) {
	p.lock.Lock()
	defer p.lock.Unlock()
	change()
}

// say sends the game one command, once.
func say(server *allocation.AllocationResponse, command string) (string, error) {
	conn, err := net.Dial("udp", net.JoinHostPort(server.Address, strconv.Itoa(int(server.Ports[0].Port))))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testenv.Patience))
	if _, err := conn.Write([]byte(command)); err != nil {
		return "", err
	}
	reply := make([]byte, 64<<10)
	n, err := conn.Read(reply)
	return strings.TrimSpace(string(reply[:n])), err
}

func isSuccess(reply string) bool { return reply != "" && !strings.HasPrefix(reply, "ERROR") }

// hears waits until the game's answer to a question contains the text.
func (p *players) hears(server *allocation.AllocationResponse, question, text string) bool {
	var reply string
	var err error
	for deadline := time.Now().Add(testenv.Patience); err == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if reply, err = say(server, question); strings.Contains(reply, text) {
			return true
		}
	}
	p.violation("the game on %s never heard of %q: it answers %q, %v", server.GameServerName, text, reply, err)
	return false
}

func selector(fleet string, state allocation.GameServerSelector_GameServerState) *allocation.GameServerSelector {
	return &allocation.GameServerSelector{MatchLabels: map[string]string{names.FleetLabel: fleet}, GameServerState: state}
}

// playDuel takes a server, plays on it, and then either ends it or hands it back.
func (p *players) playDuel(random *rand.Rand, key string) {
	called := time.Now()
	server := p.allocate(random, key, &allocation.AllocationRequest{
		GameServerSelectors: []*allocation.GameServerSelector{selector(duels, allocation.GameServerSelector_READY)},
		Metadata:            &allocation.MetaPatch{Labels: map[string]string{"match": key}},
		Lists:               map[string]*allocation.ListAction{"log": {AddValues: []string{key}}},
	})
	if server == nil {
		return
	}
	name := server.GameServerName
	p.record(called, event{tookServer, name, key})
	if !p.hears(server, "LIST log", key) {
		return
	}
	time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
	if reply, err := say(server, "GAMESERVER"); reply != fmt.Sprintf("GAMESERVER: %s %s", name, names.Allocated) {
		p.violation("match %s on %s was cut short: %q, %v", key, name, reply, err)
		return
	}
	command := "EXIT"
	if random.IntN(2) == 0 {
		command = "READY"
		p.recordQueued(time.Now(), event{gaveServer, name, key})
	}
	if _, err := say(server, command); err != nil {
		p.violation("match %s on %s could not be ended: %v", key, name, err)
	}
}

// visitLobby takes a seat on a shared server, has the game note the visit through its SDK, and leaves.
func (p *players) visitLobby(random *rand.Rand, key string) {
	called := time.Now()
	server := p.allocate(random, key, &allocation.AllocationRequest{
		GameServerSelectors: []*allocation.GameServerSelector{
			selector(lobbies, allocation.GameServerSelector_ALLOCATED), selector(lobbies, allocation.GameServerSelector_READY),
		},
		Lists:    map[string]*allocation.ListAction{"seats": {AddValues: []string{key}}},
		Counters: map[string]*allocation.CounterAction{"joins": {Action: wrapperspb.String("Increment"), Amount: wrapperspb.Int64(1)}},
	})
	if server == nil {
		return
	}
	name := server.GameServerName
	p.record(called, event{tookSeat, name, key})
	if !p.hears(server, "LIST seats", key) {
		return
	}
	for _, command := range []string{"LIST_ADD log " + key, "COUNTER_ADD visits 1"} {
		reply, _ := say(server, command)
		p.note(func() {
			if isSuccess(reply) {
				p.acknowledged[name] = append(p.acknowledged[name], command)
			} else {
				p.inDoubt[name] = append(p.inDoubt[name], command)
			}
		})
	}
	time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
	p.recordQueued(time.Now(), event{vacatedSeat, name, key})
	if reply, err := say(server, "LIST_REMOVE seats "+key); !isSuccess(reply) {
		p.violation("seat %s on %s could not be vacated: %q, %v", key, name, reply, err)
	}
}
