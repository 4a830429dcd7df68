// Package loopback hands out ports on 127.0.0.1, and stands in for a Service there.
package loopback

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Host is the only address on which stadion-dev listens.
const Host = "127.0.0.1"

// Ports are picked below every system's ephemeral range, so that no outgoing connection takes one while its process is
// being started again.
const (
	firstPort = 20000
	lastPort  = 32000

	rangeSize = 1001
)

// Port is a TCP port for a child process. While it is held, so is the UDP port of the same number, which is how
// several stadion-devs keep out of each other's way.
type Port struct {
	Number int
	io.Closer
}

// Address returns host:port.
func (p Port) Address() string { return address(p.Number) }

// String returns the number.
func (p Port) String() string { return strconv.Itoa(p.Number) }

func address(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// Reserve returns the preferred port if it is free and not 0, or else any free one.
func Reserve(preferred int) (port Port, err error) {
	number := preferred
	for range 1000 {
		if number != 0 {
			if port, err = reserve(number); err == nil {
				return port, nil
			}
		}
		number = firstPort + rand.IntN(lastPort-firstPort)
	}
	return Port{}, errors.Join(errors.New("no free port on "+Host), err)
}

func reserve(number int) (Port, error) {
	lock, err := net.ListenPacket("udp", address(number))
	if err != nil {
		return Port{}, err
	}
	probe, err := net.Listen("tcp", address(number))
	if err != nil {
		lock.Close()
		return Port{}, err
	}
	probe.Close()
	return Port{Number: number, Closer: lock}, nil
}

// Pool holds ports until it is closed. After a failure it returns useless ports, and Err says why.
type Pool struct {
	// Friendly makes it try the preferred ports.
	Friendly bool

	held []io.Closer
	err  error
}

// Take reserves a port.
func (p *Pool) Take(preferred int) Port {
	if !p.Friendly {
		preferred = 0
	}
	port, err := Reserve(preferred)
	if err != nil {
		p.err = err
		return Port{Closer: io.NopCloser(nil)}
	}
	p.held = append(p.held, port)
	return port
}

// TakeRange reserves host ports for games: 7000 to 8000, unless another stadion-dev has them. The port below a range
// is its lock.
func (p *Pool) TakeRange() (first, last int) { return p.takeRange(reserve) }

func (p *Pool) takeRange(reserve func(number int) (Port, error)) (first, last int) {
	for first = 7000; first+rangeSize < firstPort; first = max(10000, first+rangeSize+1) {
		if lock, err := reserve(first - 1); err == nil {
			p.held = append(p.held, lock)
			return first, first + rangeSize - 1
		}
	}
	p.err = errors.New("no free range of host ports: too many stadion-devs are running")
	return 0, 0
}

// Err returns the last failure.
func (p *Pool) Err() error { return p.err }

// Close releases all ports.
func (p *Pool) Close() {
	for _, port := range p.held {
		port.Close()
	}
}

// TakeWithUDP returns a port that is free for UDP too, and so cannot be held.
func (p *Pool) TakeWithUDP(preferred int) Port {
	port := p.Take(preferred)
	port.Close()
	return port
}
