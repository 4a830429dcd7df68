package testenv

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Fault is what a Proxy does to the connections through it. The zero value is a sound link.
type Fault struct {
	// Cut closes every connection, and each new one.
	Cut bool
	// Silent holds all bytes, in both directions, as a partition does.
	Silent bool
	// DropReplies lets requests through and loses the answers. Such a connection is closed when the fault ends.
	DropReplies bool
	// HalfClose ends the stream towards the server, and leaves the other open.
	HalfClose bool
	// Delay is added in each direction.
	Delay time.Duration
}

// Proxy is a TCP link on loopback that a test can break.
type Proxy struct {
	Address string

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	fault   Fault
	links   map[*link]struct{}
}

type link struct {
	client, server net.Conn
	// damaged says that bytes have been lost, after which a stream is of no use.
	damaged bool
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

// NewProxy forwards to the target until the test ends. With no target it closes each connection.
func NewProxy(t testing.TB, target string) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{Address: listener.Addr().String(), target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		listener.Close()
		p.Set(Fault{Cut: true})
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// Point sends new connections to another target, and closes the others.
func (p *Proxy) Point(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
	for l := range p.links {
		l.close()
	}
}

// Set replaces the fault.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
	for l := range p.links {
		if fault.Cut || l.damaged {
			l.close()
		} else if fault.HalfClose {
			_ = l.server.(*net.TCPConn).CloseWrite()
			l.damaged = true
		}
	}
	p.changed.Broadcast()
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	l := &link{client: client, server: server}
	defer l.close()

	p.mu.Lock()
	cut := p.fault.Cut
	p.links[l] = struct{}{}
	p.mu.Unlock()
	if !cut {
		go p.pump(l, server, client)
		p.pump(l, client, server)
	}
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

type chunk struct {
	data []byte
	read time.Time
}

// pump copies one direction. Reading runs ahead of writing, so that a delay adds latency and does not limit the rate.
func (p *Proxy) pump(l *link, from, to net.Conn) {
	chunks := make(chan chunk, 1024)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 16<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			chunks <- chunk{append([]byte(nil), buffer[:n]...), time.Now()}
		}
	}()
	for c := range chunks {
		if delay, passes := p.admit(l, from == l.server); passes {
			time.Sleep(time.Until(c.read.Add(delay)))
			_, _ = to.Write(c.data)
		}
	}
	// The end of a stream is news too, which a fault holds back.
	if _, passes := p.admit(l, from == l.server); passes || from == l.client {
		l.close()
	}
}

func (p *Proxy) admit(l *link, isReply bool) (delay time.Duration, passes bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.fault.Silent {
		p.changed.Wait()
	}
	l.damaged = l.damaged || isReply && p.fault.DropReplies
	return p.fault.Delay, !isReply || !l.damaged
}
