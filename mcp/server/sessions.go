package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Session is a connected client, as system/status shows it.
type Session struct {
	ID        string    `json:"id" jsonschema:"Its id"`
	Transport string    `json:"transport" jsonschema:"stdio, ws or http"`
	Caller    string    `json:"caller" jsonschema:"Who it is"`
	Since     time.Time `json:"since" jsonschema:"When it connected"`
}

type session struct {
	Session
	caller *auth.Caller
	// toolsets overrides mcp.toolsets, if it is set.
	toolsets []string
	logging  sync.Once

	// These are for /mcp, where a session outlives its requests. They are set under sessionTable.mu.
	sdk      *sdk.ServerSession
	expiry   *idle.Timer
	lifetime context.Context
	end      context.CancelFunc
}

type sessionKey struct{}

type sessionTable struct {
	mu     sync.Mutex // guards the fields below
	open   map[*session]bool
	byHTTP map[string]*session // by MCP-Session-Id, which unlike ID is never shown to other callers
}

// openSession admits a client, up to mcp.maxSessions. Attempts are not counted, since the daemon limits those
// itself. The owner's sessions are counted separately, so that others cannot lock the owner out.
func (s *Server) openSession(transport string, caller *auth.Caller) (*session, error) {
	limit := s.Pipeline.Settings.Get().MCP.MaxSessions
	id := store.NewID("session")
	opened := &session{Session: Session{id, transport, caller.Name, time.Now().UTC().Truncate(time.Millisecond)}, caller: caller.InSession(id)}
	t := &s.sessions
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := 0
	for open := range t.open {
		if open.caller.TaskID == "" && open.caller.IsOwner() == caller.IsOwner() {
			taken++
		}
	}
	if caller.TaskID == "" && taken >= limit {
		return nil, fault.New(fault.Unavailable, "all %d sessions are in use; wait for one to end, or raise mcp.maxSessions", limit)
	}
	if t.open == nil {
		t.open, t.byHTTP = map[*session]bool{}, map[string]*session{}
	}
	t.open[opened] = true
	return opened, nil
}

// Sessions returns the connected clients other than attempts, oldest first.
func (s *Server) Sessions() []Session {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	list := []Session{}
	for open := range s.sessions.open {
		if open.caller.TaskID == "" {
			list = append(list, open.Session)
		}
	}
	slices.SortFunc(list, func(a, b Session) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func (t *sessionTable) remove(closed *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, closed)
	if closed.sdk != nil {
		delete(t.byHTTP, closed.sdk.ID())
	}
}

func (t *sessionTable) find(httpID string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byHTTP[httpID]
}

// overHTTP returns the sessions of /mcp. The others end with their connections.
func (t *sessionTable) overHTTP() []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byHTTP))
}
