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
	// writeTimeout is how long a client may take to accept one frame before it is dropped as too slow.
	writeTimeout = 10 * time.Second
	pingInterval = 30 * time.Second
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
	sock := &socket{stdio: query.Has("stdio")}
	caller, transport := auth.From(r.Context()), "ws"
	if sock.stdio {
		caller, transport = caller.OverStdio(), "stdio"
	}
	sess, err := s.openSession(transport, caller)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	defer s.sessions.remove(sess)

	ctx, cancel := s.Gate.WhileValid(context.WithValue(auth.With(r.Context(), sess.caller), sessionKey{}, sess), caller)
	defer cancel()
	ctx, drop := context.WithCancelCause(ctx)
	defer drop(nil)
	sock.conn = &conn{server: s, ctx: ctx, send: sock.write, drop: drop, inFlight: map[string]inFlightRequest{}}
	// Subscribe before the upgrade, so that the client misses no event that happens once it is connected.
	if err := sock.configure(sess, query); err != nil {
		s.refuse(w, r, err)
		return
	}
	upgrader := websocket.Upgrader{Subprotocols: []string{"mcp"}, CheckOrigin: func(*http.Request) bool { return true }} // see checkHostAndOrigin
	if sock.ws, err = upgrader.Upgrade(w, r, nil); err == nil {
		sock.serve()
	}
}

func queryList(query url.Values, name string) (list []string) {
	for _, value := range query[name] {
		list = append(list, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return list
}

func (sock *socket) configure(sess *session, query url.Values) error {
	sess.toolsets = queryList(query, "toolsets")
	if err := sock.server.Pipeline.CheckToolsets(sess.toolsets); err != nil || sock.stdio {
		return err
	}
	sub := subscription{Types: queryList(query, "types")}
	if query.Has("since") {
		since, err := strconv.ParseInt(query.Get("since"), 10, 64)
		if err != nil || since < 0 {
			return fault.New(fault.Invalid, "since must be the number of an event, such as 41")
		}
		sub.Since = &since
	}
	_, err := sock.setFeed(sub)
	return err
}

func (sock *socket) write(frame []byte) error {
	sock.writing.Lock()
	defer sock.writing.Unlock()
	if !sock.stdio { // the reader of a pipe may take its time
		_ = sock.ws.SetWriteDeadline(time.Now().Add(writeTimeout))
	}
	err := sock.ws.WriteMessage(websocket.TextMessage, frame)
	if err != nil {
		sock.drop(err)
	}
	return err
}

func (sock *socket) serve() {
	defer sock.ws.Close()
	sock.ws.SetCloseHandler(func(int, string) error { return nil }) // answered below, after the replies
	go sock.keepAlive()
	sock.resumeFeed()

	var requests sync.WaitGroup
	err := sock.read(&requests)
	// On stdio a close frame means the end of input, and every pending request must still be answered.
	finished := sock.stdio && websocket.IsCloseError(err, websocket.CloseNormalClosure)
	if !finished {
		sock.drop(err)
	}
	sock.cancelListens()
	requests.Wait()
	cause := context.Cause(sock.ctx)
	sock.closeFeed(finished || errors.Is(cause, errStopping))
	sock.close()

	code, reason := websocket.CloseNormalClosure, ""
	if errors.Is(cause, errStopping) {
		code, reason = websocket.CloseGoingAway, cause.Error()
	} else if fault.Is(cause, fault.Unauthenticated) {
		code, reason = websocket.ClosePolicyViolation, text.FirstLine(cause.Error(), 100)
	}
	_ = sock.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second)) // the client may have gone
}

// keepAlive pings the client, and unblocks the reader and writers when the connection must end.
func (sock *socket) keepAlive() {
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		select {
		case <-ping.C:
			_ = sock.ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout)) // a dead peer then fails the read
		case <-sock.ctx.Done():
			_ = sock.ws.NetConn().SetReadDeadline(time.Now())
			time.AfterFunc(2*time.Second, func() { sock.ws.Close() })
			return
		}
	}
}

// read handles frames until the connection ends. Each frame finishes, or begins to wait, before the next starts.
func (sock *socket) read(requests *sync.WaitGroup) error {
	for sock.ctx.Err() == nil {
		_, reader, err := sock.ws.NextReader()
		if err != nil {
			return err
		}
		frame, done, err := sock.server.readMessage(sock.ctx, reader, func() { sock.drop(errors.New("the message took too long")) })
		if err != nil {
			done()
			return err
		}
		turn := make(chan struct{})
		yield := sync.OnceFunc(func() { done(); close(turn) })
		requests.Go(func() {
			defer yield()
			messages, batch := jsonrpc.Split(frame)
			reply := jsonrpc.Join(sock.handleFrame(messages, yield), batch)
			done()
			if len(reply) > 0 {
				_ = sock.write(reply) // which drops the connection if it fails
			}
			sock.resumeFeed()
		})
		<-turn
	}
	return sock.ctx.Err()
}
