package daemon

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
)

// closeTimeout is how long a listener that is closing waits for its requests.
const closeTimeout = 2 * time.Second

// listener is one HTTP server, on one or two sockets.
type listener struct {
	url      string
	settings config.MCP // those it was opened with
	server   *http.Server
	sockets  []net.Listener
	serving  sync.WaitGroup

	// fresh has the connections whose first request has yet to be answered, and unanswered counts them.
	fresh      sync.Map
	unanswered sync.WaitGroup
}

func newListener(server *http.Server, sockets ...net.Listener) *listener {
	l := &listener{server: server, sockets: sockets}
	server.ConnState = l.track
	for _, socket := range sockets {
		l.serving.Go(func() { _ = server.Serve(socket) }) // Serve returns when the socket is closed
	}
	return l
}

func (l *listener) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.fresh.Store(conn, true)
		l.unanswered.Add(1)
	case http.StateIdle, http.StateHijacked, http.StateClosed:
		if _, was := l.fresh.LoadAndDelete(conn); was {
			l.unanswered.Done()
		}
	}
}

// close gives requests a moment to be answered. Shutdown alone drops one that arrives on a new connection,
// and its client could not tell that it may send it to the next daemon.
func (l *listener) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, socket := range l.sockets {
		socket.Close()
	}
	l.serving.Wait()
	stop := context.AfterFunc(ctx, func() { l.server.Close() })
	defer stop()
	l.unanswered.Wait()
	if l.server.Shutdown(ctx) != nil {
		l.server.Close()
	}
}
