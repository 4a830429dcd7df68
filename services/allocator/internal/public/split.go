package public

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// greetingTimeout bounds the handshake, and the wait for the first bytes.
	greetingTimeout = 20 * time.Second
	// silenceTimeout is how long an HTTP/2 connection with no request stays unassigned. Only gRPC clients connect
	// before they have something to ask, and they soon want their settings and pings answered.
	silenceTimeout = time.Second
	maxPeekBytes   = 128 << 10

	frameHeaderBytes = 9
)

// conn is a connection, after any TLS handshake, whose first bytes can be read again.
type conn struct {
	net.Conn
	reader io.Reader
	client *client
	// taken is called once a server has begun to read it, or has closed it.
	taken func()
}

func (c *conn) Read(p []byte) (int, error) {
	c.taken()
	return c.reader.Read(p)
}

func (c *conn) Close() error {
	c.taken()
	return c.Conn.Close()
}

// route hands a new connection to the server that suits it.
func (s *Server) route(raw net.Conn, mixed bool) {
	s.routing.Add(1)
	taken := sync.OnceFunc(func() { s.routing.Add(-1) })
	c, onlyHTTP2, err := s.handshake(raw)
	to := s.toHTTP
	if err == nil && onlyHTTP2 && !mixed {
		var native bool
		if native, err = c.sniff(); native {
			to = s.toGRPC
		}
	}
	s.greetings.end(raw)
	if err != nil {
		slog.Debug("Dropped a connection", "from", raw.RemoteAddr().String(), "error", err)
		raw.Close()
		taken()
		return
	}
	c.taken = taken
	raw.SetDeadline(time.Time{}) //nolint:errcheck // The server that gets the connection notices if it is broken.
	to.give(c)
}

// handshake also reports whether the client could be a gRPC library. One that offers HTTP/1.1 is not.
func (s *Server) handshake(raw net.Conn) (c *conn, onlyHTTP2 bool, err error) {
	if err := raw.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return nil, false, err
	}
	if s.tls == nil {
		return &conn{Conn: raw, reader: bufio.NewReader(raw), client: newClient(raw.RemoteAddr(), nil)}, true, nil
	}
	secure := tls.Server(raw, &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		onlyHTTP2 = !slices.Contains(hello.SupportedProtos, "http/1.1")
		config := s.tls()
		config.NextProtos = []string{"h2", "http/1.1"}
		// A resumed session would skip the check against the client CAs as they are now.
		config.SessionTicketsDisabled = true
		return config, nil
	}})
	if err := secure.Handshake(); err != nil {
		return nil, false, err
	}
	return &conn{Conn: secure, reader: secure, client: newClient(raw.RemoteAddr(), secure.ConnectionState().PeerCertificates)}, onlyHTTP2, nil
}

// sniff reads as far as the first request's headers, and reports whether they are gRPC's.
func (c *conn) sniff() (native bool, err error) {
	var seen bytes.Buffer
	source := c.reader
	peek := io.TeeReader(io.LimitReader(source, maxPeekBytes), &seen)
	c.reader = io.MultiReader(&seen, source)

	// No HTTP/1 request is shorter than this, and none starts with it.
	start := make([]byte, len("PRI *"))
	if _, err := io.ReadFull(peek, start); err != nil || string(start) != "PRI *" {
		return false, err
	}
	if _, err := io.CopyN(io.Discard, peek, int64(len(http2.ClientPreface)-len(start))); err != nil {
		return false, err
	}
	// A gRPC client sends nothing more until it has the server's settings.
	framer := http2.NewFramer(c.Conn, peek)
	framer.SetMaxReadFrameSize(maxPeekBytes)
	framer.ReadMetaHeaders, framer.MaxHeaderListSize = hpack.NewDecoder(4096, nil), maxPeekBytes
	if err := errors.Join(framer.WriteSettings(), c.SetReadDeadline(time.Now().Add(silenceTimeout))); err != nil {
		return false, err
	}
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			// It is silent, broken or at fault, and grpc-go deals with each.
			return true, nil
		}
		if headers, ok := frame.(*http2.MetaHeadersFrame); ok {
			if slices.ContainsFunc(headers.Fields, func(f hpack.HeaderField) bool { return f.Name == "content-type" && isGRPC(f.Value) }) {
				return true, nil
			}
			c.reader = &ackDropper{source: c.reader, pass: len(http2.ClientPreface)}
			return false, nil
		}
	}
}

// ackDropper hides the client's acknowledgement of the settings that sniff sent. grpc-go ignores it, but net/http
// takes one too many for a protocol error.
type ackDropper struct {
	source  io.Reader
	header  []byte // what is left to pass on of the current frame's header
	pass    int    // and of its payload
	dropped bool
}

func (d *ackDropper) Read(p []byte) (int, error) {
	for !d.dropped && len(d.header)+d.pass == 0 {
		header := make([]byte, frameHeaderBytes)
		frame, err := http2.ReadFrameHeader(io.TeeReader(d.source, bytes.NewBuffer(header[:0])))
		if err != nil {
			return 0, err
		}
		if d.dropped = frame.Type == http2.FrameSettings && frame.Flags.Has(http2.FlagSettingsAck) && frame.Length == 0; !d.dropped {
			d.header, d.pass = header, int(frame.Length)
		}
	}
	switch {
	case d.dropped:
		return d.source.Read(p)
	case len(d.header) > 0:
		n := copy(p, d.header)
		d.header = d.header[n:]
		return n, nil
	}
	n, err := d.source.Read(p[:min(len(p), d.pass)])
	d.pass -= n
	return n, err
}
