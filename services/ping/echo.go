package main

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

const (
	maxEchoBytes = 1024
	// maxSenders bounds the memory that forged source addresses can take. The longest silent is forgotten first.
	maxSenders = 65536
)

// echo sends each datagram back, until the socket is closed.
func echo(socket *net.UDPConn, limiter *limiter) error {
	// Some systems fail a read that has to cut a datagram, so there is room for the largest.
	buffer := make([]byte, math.MaxUint16)
	for {
		n, sender, err := socket.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		if err == nil && limiter.allows(sender, time.Now()) {
			_, _ = socket.WriteToUDPAddrPort(buffer[:min(n, maxEchoBytes)], sender) // To the sender it is a lost packet.
		}
	}
}

// limiter gives each sender a budget of its own. The port counts, because many players can share an address.
type limiter struct {
	perSecond float64
	senders   *simplelru.LRU[netip.AddrPort, *rate.Limiter]
}

func newLimiter(perSecond float64) *limiter {
	senders, _ := simplelru.NewLRU[netip.AddrPort, *rate.Limiter](maxSenders, nil) // It refuses only a size below 1.
	return &limiter{perSecond: perSecond, senders: senders}
}

func (l *limiter) allows(sender netip.AddrPort, now time.Time) bool {
	budget, known := l.senders.Get(sender)
	if !known {
		budget = rate.NewLimiter(rate.Limit(l.perSecond), int(min(math.Ceil(l.perSecond), math.MaxInt32)))
		l.senders.Add(sender, budget)
	}
	return budget.AllowN(now, 1)
}
