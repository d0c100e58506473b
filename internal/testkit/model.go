package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Turn is a request to a scripted model.
type Turn struct {
	// Runtime is the CLI that made it, and Model the model that it asked for.
	Runtime, Model string
	// System and Prompt are all the text of the system prompt, and of the user's messages.
	System, Prompt string
	// Last is the text of the newest user message that is not a tool result.
	Last string
	// Tools names the tools offered to the model. Results has the results of the tool calls since the Last message.
	Tools, Results []string
}

// Reply is what a scripted model does: it fails with Status, runs Shell, calls DaemonTool or Tool, or says Text.
type Reply struct {
	Status int
	// Resets, with the Status 429, makes the failure a usage limit that ends at that time.
	Resets time.Time
	// Failure, with a Status, makes the failure one that the provider words in its own way.
	Failure Failure
	// Shell is a command to run with the CLI's shell tool.
	Shell string
	// DaemonTool is one of the daemon's tools, such as "memoryStore", and Tool one of the CLI's own. Both take Input.
	DaemonTool string
	Tool       string
	Input      json.RawMessage
	Text       string
	// InputTokens and OutputTokens are the usage that the reply reports: 100 and 10 unless set.
	InputTokens, OutputTokens int
	// CachedTokens is how many of InputTokens were read from the cache.
	CachedTokens int
	// Hold delays the reply until the channel yields or is closed, the CLI disconnects, or the test ends.
	Hold <-chan struct{}
}

// Failure is a provider's reason for refusing a request. Each provider's stand-in sends the status that the provider would.
type Failure int

// The failures.
const (
	NoCredit Failure = iota + 1
	PromptTooLong
)

// Script decides a model's replies. It is called concurrently for concurrent requests.
type Script func(Turn) Reply

// InOrder gives one reply after each tool result, repeats the last, and starts again at each new prompt.
func InOrder(replies ...Reply) Script {
	return func(turn Turn) Reply { return replies[min(len(turn.Results), len(replies)-1)] }
}

// Model is a loopback server that plays the provider of every agent CLI, for any number of tasks at once.
type Model struct {
	t    testing.TB
	url  string
	ids  atomic.Int64
	held atomic.Int64
	// token is a login's, which Codex may show in place of the dummy key.
	token atomic.Value

	mu      sync.Mutex
	scripts map[string]Script // by marker
	turns   map[string][]Turn
}

// NewModel serves a model until the test ends. A request that matches no script fails the test.
func NewModel(t testing.TB) *Model {
	m := &Model{t: t, scripts: map[string]Script{}, turns: map[string][]Turn{}}
	apis := http.NewServeMux()
	for path, serve := range map[string]func(http.ResponseWriter, *http.Request, Value){
		"/v1/messages": m.serveMessages, "/v1/responses": m.serveResponses,
		"/v1/chat/completions": m.serveChat, "/v1beta/models/{call}": m.serveGemini,
	} {
		apis.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			if body, err := io.ReadAll(r.Body); err == nil {
				serve(w, r, Parse(body))
			}
		})
	}
	server := httptest.NewServer(apis)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// On sets or replaces the script for prompts that contain marker. The marker "" matches prompts that contain no other marker.
// If several match, the earliest in the newest prompt wins, since a task's description comes before what it quotes of other tasks.
func (m *Model) On(marker string, script Script) *Model {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts[marker] = script
	return m
}

// Requests returns the requests so far for a marker's script, answered or not. A CLI may repeat one that failed.
func (m *Model) Requests(marker string) []Turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.turns[marker])
}

// Await waits for the nth request for a marker's script, counted from 1, and returns it.
func (m *Model) Await(marker string, n int) Turn {
	m.t.Helper()
	Eventually(m.t, fmt.Sprintf("the model has had %d requests for %q", n, marker), func() bool { return len(m.Requests(marker)) >= n })
	return m.Requests(marker)[n-1]
}

// Accept lets Codex show a login's access token in place of the dummy key.
func (m *Model) Accept(token string) { m.token.Store("Bearer " + token) }

// Held returns how many replies are waiting on Reply.Hold.
func (m *Model) Held() int { return int(m.held.Load()) }

// record records a request, and returns its script.
func (m *Model) record(turn Turn) Script {
	m.mu.Lock()
	defer m.mu.Unlock()
	prompts := turn.Last + "\n" + turn.Prompt
	chosen, first := "", len(prompts)
	for marker := range m.scripts {
		// At the same position the longer marker wins, so that "task 1" does not match "task 10".
		if at := strings.Index(prompts, marker); marker != "" && at >= 0 && (at < first || at == first && len(marker) > len(chosen)) {
			chosen, first = marker, at
		}
	}
	m.turns[chosen] = append(m.turns[chosen], turn)
	return m.scripts[chosen]
}

func (m *Model) answer(r *http.Request, turn Turn) Reply {
	script := m.record(turn)
	if script == nil {
		m.t.Errorf("the model has no script for this prompt from %s:\n%.3000s", turn.Runtime, turn.Last)
		return Reply{Status: http.StatusBadRequest}
	}
	reply := script(turn)
	if reply.Hold != nil {
		m.held.Add(1)
		defer m.held.Add(-1)
		select {
		case <-reply.Hold:
		case <-r.Context().Done():
		case <-m.t.Context().Done():
			panic(http.ErrAbortHandler) // so that no command starts while the test cleans up
		}
	}
	if reply.Input == nil {
		reply.Input = JSON("{}")
	}
	reply.InputTokens, reply.OutputTokens = cmp.Or(reply.InputTokens, 100), cmp.Or(reply.OutputTokens, 10)
	return reply
}

// id returns a new id for a message or a tool call.
func (m *Model) id(kind string) string { return fmt.Sprint(kind, "_", m.ids.Add(1)) }

// textOf joins content that may be text, or a list of blocks.
func textOf(holder Value, field string) string {
	if blocks := holder.Column(field, "text"); blocks != nil {
		return strings.Join(blocks, "\n")
	}
	return holder.Text(field)
}

// secondsUntil rounds up.
func secondsUntil(at time.Time) int { return int(time.Until(at)/time.Second) + 1 }

func sendError(w http.ResponseWriter, status int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// sendEvents writes server-sent events, each named by its type.
func sendEvents(w http.ResponseWriter, events ...json.RawMessage) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", Parse(event).Text("type"), event)
	}
}
