package sdkserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
)

// servePings takes each JSON value in the body as a ping, as it arrives, so that one request can last a whole match.
// A request with no value is a ping too.
func (c *core) servePings(w http.ResponseWriter, r *http.Request, _ map[string]string) {
	body := &io.LimitedReader{R: transform.NewReader(r.Body, runes.Remove(runes.Predicate(isStray)))}
	decoder := json.NewDecoder(body)
	for pings := 0; ; pings++ {
		body.N = MaxRequestBytes
		switch err := decoder.Decode(&struct{}{}); {
		case err == nil:
			c.ping()
			continue
		case body.N == 0:
			Reply(w, nil, errTooLarge)
		case errors.Is(err, io.EOF):
			if pings == 0 {
				c.ping()
			}
			Reply(w, &sdkpb.Empty{}, nil)
		default:
			Reply(w, nil, status.Errorf(codes.InvalidArgument, "invalid body: a ping is a JSON object: %v", err))
		}
		return
	}
}

func (c *core) serveWatch(w http.ResponseWriter, r *http.Request, _ map[string]string) {
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		c.watchByWebSocket(w, r)
		return
	}
	// Unity sends a body, and net/http notices that a caller has gone only once it has been read.
	if _, err := ReadBody(r); err != nil {
		Reply(w, nil, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	c.watchAsJSON(r.Context(), func(line []byte) error {
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
}

func (c *core) watchByWebSocket(w http.ResponseWriter, r *http.Request) {
	// Engines send all kinds of origin, and the port is on loopback.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: offeredProtocols(r)})
	if err != nil {
		return // Accept has answered.
	}
	conn.SetReadLimit(MaxRequestBytes)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		defer cancel()
		for {
			// What a client says means nothing, but reading answers its pings and notices its going.
			if _, _, err := conn.Read(ctx); err != nil {
				return
			}
		}
	}()
	c.watchAsJSON(ctx, func(line []byte) error { return conn.Write(ctx, websocket.MessageText, line) })
	_ = conn.Close(websocket.StatusNormalClosure, "") // It fails only if the client closed first.
}

// offeredProtocols lets a client have any subprotocol that it asks for: some hang up if they are given none.
func offeredProtocols(r *http.Request) []string {
	return strings.FieldsFunc(r.Header.Get("Sec-WebSocket-Protocol"), func(r rune) bool { return r == ',' || r == ' ' })
}

// watchAsJSON writes each version as {"result":...}, and a failure as {"error":...}.
func (c *core) watchAsJSON(ctx context.Context, write func(line []byte) error) {
	send := func(key string, message proto.Message) error {
		line, err := jsonOut.MarshalAppend([]byte(`{"`+key+`":`), message)
		if err != nil {
			return err
		}
		return write(append(line, '}'))
	}
	err := c.watch(ctx, func(server *sdkpb.GameServer) error { return send("result", server) })
	if err != nil && ctx.Err() == nil {
		_ = send("error", status.Convert(err).Proto()) // There is nobody left to tell if this fails too.
	}
}
