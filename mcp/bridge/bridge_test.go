package bridge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// harness runs a bridge between a client and a series of daemons, both played by the test.
type harness struct {
	t       *testing.T
	stdin   *io.PipeWriter
	stdout  *bufio.Scanner
	daemons chan *websocket.Conn
	result  chan error
}

func startBridge(t *testing.T) *harness {
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	h := &harness{t, stdin, bufio.NewScanner(stdout), make(chan *websocket.Conn, 1), make(chan error, 1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			h.daemons <- ws
		}
	}))
	t.Cleanup(func() { stdin.Close(); stdout.Close(); server.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	go func() {
		defer cancel()
		defer out.Close()
		h.result <- Run(ctx, in, out, func(ctx context.Context, _ bool) (*websocket.Conn, error) {
			ws, response, err := websocket.DefaultDialer.DialContext(ctx, "ws"+strings.TrimPrefix(server.URL, "http"), nil)
			if err == nil {
				response.Body.Close()
			}
			return ws, err
		})
	}()
	return h
}

func (h *harness) clientSends(id any, method, params string) {
	fmt.Fprintln(h.stdin, testkit.Request(id, method, testkit.JSON(params)))
}

func (h *harness) clientReads() testkit.Value {
	h.t.Helper()
	if !h.stdout.Scan() {
		h.t.Fatal("the bridge's output has ended")
	}
	return testkit.Parse(h.stdout.Text())
}

func (h *harness) daemonReads(ws *websocket.Conn) testkit.Value {
	h.t.Helper()
	_, frame, err := ws.ReadMessage()
	testkit.OK(h.t, err)
	return testkit.Parse(frame)
}

// daemonAnswers reads a request, responds with the result, and returns the request.
func (h *harness) daemonAnswers(ws *websocket.Conn, result string) testkit.Value {
	h.t.Helper()
	request := h.daemonReads(ws)
	testkit.OK(h.t, ws.WriteMessage(websocket.TextMessage, response(request.At("id").String(), `"result":`+result)))
	return request
}

func response(id, member string) []byte {
	return []byte(`{"jsonrpc":"2.0","id":` + id + "," + member + "}")
}

func TestTheNextDaemonGetsTheSetUpAndNoCall(t *testing.T) {
	h := startBridge(t)
	h.clientSends(1, initializeMethod, testkit.InitializeParams)
	first := <-h.daemons
	h.daemonAnswers(first, `{}`)
	h.clientSends(2, subscribeEventsMethod, `{"types":["task:*"]}`)
	testkit.Equal(t, h.clientReads().Text("id"), "1")
	h.daemonAnswers(first, `{"since":4}`)
	testkit.Equal(t, h.clientReads().Text("id"), "2")
	testkit.OK(t, first.WriteMessage(websocket.TextMessage, notification("notifications/event", testkit.JSON(`{"seq":7}`))))
	testkit.Equal(t, h.clientReads().Text("params.seq"), "7")

	h.clientSends(3, "tasks/create", `{}`)
	h.daemonReads(first)
	first.Close()
	lost := h.clientReads()
	testkit.Equal(t, lost.Text("id"), "3")
	testkit.Has(t, lost.Text("error.message"), "the outcome of a call is unknown")

	second := <-h.daemons // the bridge reconnects by itself, since the client has a subscription
	testkit.Equal(t, h.daemonAnswers(second, `{}`).Text("method"), initializeMethod)
	testkit.Equal(t, h.daemonReads(second).Text("method"), initializedMethod)
	testkit.Equal(t, h.daemonAnswers(second, `{"since":7}`).Text("params"), `{"types":["task:*"],"since":7}`)
	h.clientSends(4, "ping", `{}`)
	testkit.Equal(t, h.daemonAnswers(second, `{}`).Text("method"), "ping")
	testkit.Equal(t, h.clientReads().Text("id"), "4")

	h.stdin.Close()
	_, _, err := second.ReadMessage()
	testkit.Equal(t, websocket.IsCloseError(err, websocket.CloseNormalClosure), true)
	second.Close()
	testkit.Fails(t, <-h.result, "the connection to the daemon was lost")
}

func TestWithNoDaemonEachRequestGetsAnError(t *testing.T) {
	input := `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n\nnot JSON\n" + testkit.Request(1, "ping", testkit.JSON(`{}`))
	var output strings.Builder
	dials := 0
	err := Run(t.Context(), strings.NewReader(input), &output, func(context.Context, bool) (*websocket.Conn, error) {
		dials++
		return nil, errors.New("no daemon")
	})
	testkit.Fails(t, err, "no daemon")
	testkit.Equal(t, dials, 1) // neither a notification nor a bad line starts a daemon
	replies := testkit.Parse("[" + strings.ReplaceAll(strings.TrimSpace(output.String()), "\n", ",") + "]")
	testkit.Equal(t, []string{replies.Text("0.error.data.kind"), replies.Text("1.error.data.kind"), replies.Text("2")}, []string{"parse", "unavailable", ""})
}

// sessionAfter returns a session that has seen the frames. Those with a method and an id, and cancellations, are the client's.
func sessionAfter(frames ...string) *session {
	s := newSession()
	for _, frame := range frames {
		if testkit.Parse(frame).Text("method") == "" {
			s.received([]byte(frame))
		} else {
			messages, _ := jsonrpc.Split([]byte(frame))
			s.sent(messages[0])
		}
	}
	return &s
}

func TestWhatIsReplayed(t *testing.T) {
	request := func(method string) string { return testkit.Request(1, method, testkit.JSON(`{"uri":"u"}`)) }
	ok, failed := string(response("1", `"result":{}`)), string(response("1", `"error":{"code":-32602,"message":"no"}`))
	cancel := string(notification(cancelledMethod, testkit.JSON(`{"requestId":1}`)))
	for name, c := range map[string]struct {
		frames, want []string
		subscribed   bool
	}{
		"initialize":            {[]string{request(initializeMethod), ok}, []string{initializeMethod, initializedMethod}, false},
		"a subscription":        {[]string{request(subscribeResourceMethod), ok}, []string{subscribeResourceMethod}, true},
		"a refused one":         {[]string{request(subscribeResourceMethod), failed}, nil, false},
		"one that was undone":   {[]string{request(subscribeResourceMethod), ok, request(unsubscribeResourceMethod), ok}, nil, false},
		"an open listen":        {[]string{request(listenMethod)}, []string{listenMethod}, true},
		"a cancelled listen":    {[]string{request(listenMethod), cancel}, nil, false},
		"a call with no answer": {[]string{request("tools/call")}, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := sessionAfter(c.frames...)
			s.abandon()
			var methods []string
			for _, frame := range s.replay() {
				methods = append(methods, testkit.Parse(frame).Text("method"))
			}
			testkit.Equal(t, methods, c.want)
			testkit.Equal(t, s.hasSubscriptions(), c.subscribed)
		})
	}
}

func TestEventsStartAfreshIfTheNewDaemonRefusesTheOldPosition(t *testing.T) {
	s := sessionAfter(testkit.Request(1, subscribeEventsMethod, testkit.JSON(`{}`)), string(response("1", `"result":{"since":40}`)))
	refusal := response(testkit.Parse(s.replay()[0]).At("id").String(), `"error":{"code":-32602,"message":"no"}`)
	toClient, toDaemon := s.received(refusal)
	testkit.Equal(t, toClient, nil)
	testkit.Equal(t, testkit.Parse(toDaemon).Text("params"), `{"types":null,"since":null}`)

	toClient, toDaemon = s.received(refusal)
	testkit.Has(t, string(toClient), "events/subscribe must be sent again")
	testkit.Equal(t, toDaemon, nil)
}
