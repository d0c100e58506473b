package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// writeTime is how long a client may take to accept one frame before it is dropped as too slow.
	writeTime = 10 * time.Second
	pingEvery = 30 * time.Second
)

// socket is one WebSocket. `claude-flow mcp` opens one with ?stdio=1, and is otherwise little more than a pipe.
type socket struct {
	*conn
	ws      *websocket.Conn
	stdio   bool
	writing sync.Mutex
}

func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	if !websocket.IsWebSocketUpgrade(r) {
		s.refuse(w, r, fault.New(fault.InvalidRequest, "/ws needs a WebSocket client; for plain HTTP, use POST /rpc"))
		return
	}
	query := r.URL.Query()
	k := &socket{stdio: query.Has("stdio")}
	caller, transport := auth.From(r.Context()), "ws"
	if k.stdio {
		caller, transport = caller.OverStdio(), "stdio"
	}
	own, err := s.openSession(transport, caller)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	defer s.sessions.remove(own)

	ctx, cancel := s.Gate.While(context.WithValue(auth.With(r.Context(), own.caller), sessionKey{}, own), caller)
	defer cancel()
	ctx, drop := context.WithCancelCause(ctx)
	defer drop(nil)
	k.conn = &conn{server: s, ctx: ctx, send: k.write, drop: drop, inFlight: map[string]flight{}}
	// Before the upgrade, so that a client misses nothing that happens once it is connected.
	if err := k.configure(own, query); err != nil {
		s.refuse(w, r, err)
		return
	}
	upgrader := websocket.Upgrader{Subprotocols: []string{"mcp"}, CheckOrigin: func(*http.Request) bool { return true }} // guarded has checked it
	if k.ws, err = upgrader.Upgrade(w, r, nil); err == nil {
		k.serve()
	}
}

func listIn(query url.Values, name string) (list []string) {
	for _, value := range query[name] {
		list = append(list, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return list
}

func (k *socket) configure(own *session, query url.Values) error {
	own.toolsets = listIn(query, "toolsets")
	if err := k.server.Pipeline.CheckToolsets(own.toolsets); err != nil || k.stdio {
		return err
	}
	sub := subscription{Types: listIn(query, "types")}
	if query.Has("since") {
		since, err := strconv.ParseInt(query.Get("since"), 10, 64)
		if err != nil || since < 0 {
			return fault.New(fault.Invalid, "since must be the number of an event, such as 41")
		}
		sub.Since = &since
	}
	_, err := k.setFeed(sub)
	return err
}

func (k *socket) write(frame []byte) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	if !k.stdio { // the reader of a pipe may take its time
		_ = k.ws.SetWriteDeadline(time.Now().Add(writeTime))
	}
	err := k.ws.WriteMessage(websocket.TextMessage, frame)
	if err != nil {
		k.drop(err)
	}
	return err
}

func (k *socket) serve() {
	defer k.ws.Close()
	k.ws.SetCloseHandler(func(int, string) error { return nil }) // answered below, after the replies
	go k.watch()
	k.resumeFeed()

	var requests sync.WaitGroup
	err := k.read(&requests)
	// From stdio a close frame is the end of its input, and every request is still owed its answer.
	finished := k.stdio && websocket.IsCloseError(err, websocket.CloseNormalClosure)
	if !finished {
		k.drop(err)
	}
	k.hangUp()
	requests.Wait()
	cause := context.Cause(k.ctx)
	k.closeFeed(finished || errors.Is(cause, errStopping))
	k.close()

	code, reason := websocket.CloseNormalClosure, ""
	if errors.Is(cause, errStopping) {
		code, reason = websocket.CloseGoingAway, cause.Error()
	} else if fault.Is(cause, fault.Unauthenticated) {
		code, reason = websocket.ClosePolicyViolation, text.Line(cause.Error(), 100)
	}
	_ = k.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second)) // the client may have gone
}

// watch keeps the connection alive, and unblocks its reader and writers when it must end.
func (k *socket) watch() {
	ping := time.NewTicker(pingEvery)
	defer ping.Stop()
	for {
		select {
		case <-ping.C:
			_ = k.ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTime)) // a dead peer then fails the read
		case <-k.ctx.Done():
			_ = k.ws.NetConn().SetReadDeadline(time.Now())
			time.AfterFunc(2*time.Second, func() { k.ws.Close() })
			return
		}
	}
}

// read takes frames until the connection ends. Each finishes, or begins to wait, before the next starts.
func (k *socket) read(requests *sync.WaitGroup) error {
	for k.ctx.Err() == nil {
		_, reader, err := k.ws.NextReader()
		if err != nil {
			return err
		}
		frame, done, err := k.server.readMessage(k.ctx, reader, func() { k.drop(errors.New("the message took too long")) })
		if err != nil {
			done()
			return err
		}
		turn := make(chan struct{})
		yield := sync.OnceFunc(func() { done(); close(turn) })
		requests.Go(func() {
			defer yield()
			messages, batch := jsonrpc.Split(frame)
			reply := jsonrpc.Join(k.answer(messages, yield), batch)
			if done(); len(reply) > 0 {
				_ = k.write(reply) // which drops the connection if it fails
			}
			k.resumeFeed()
		})
		<-turn
	}
	return k.ctx.Err()
}
