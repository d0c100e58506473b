// Package auth turns credentials into a Caller, and says what a Caller may do.
//
// The Authenticator derives a Caller from a request, and the context carries it. Its permissions are patterns such as
// tasks.*, and are separate from the rules of package policy: a call must pass both. identify lists every kind of
// credential, and WhileValid ends a connection whose credential has lapsed.
package auth

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/policy"
)

// Caller is whoever is making a call.
type Caller struct {
	// Name stands for the caller in the audit log and in createdBy. It is never a secret.
	Name string
	// SessionID is the caller's connection or session, if it has one.
	SessionID string
	// TaskID and AgentID are set for a running attempt.
	TaskID, AgentID string
	// Confined is set for an attempt that runs in a sandbox, unless that is turned off.
	Confined bool
	// Agents are the agents whose policy rules apply to an attempt: its own, then those of its task's ancestors.
	Agents []policy.Agent
	// Worktree is the linked git work tree that the owner calls from, if any. Its branch is the default base of their tasks.
	Worktree string
	// DeniedToolset is a toolset that the caller may not use, whatever its permissions.
	DeniedToolset string

	allow, deny []string
	credential  credential
	expires     time.Time
	// identity distinguishes tokens with the same name.
	identity string
	// grant says how to tell later whether the credential still holds.
	grant Grant
}

// Owner is the holder of the token in daemon.json.
func Owner() *Caller { return &Caller{Name: "cli", allow: []string{"*"}} }

func anonymous() *Caller {
	return &Caller{Name: "anonymous", allow: []string{"*"}, deny: privileged}
}

// Unauthenticated is a client with no valid credential, named by its address.
func Unauthenticated(address string) *Caller {
	host, _, _ := net.SplitHostPort(address)
	return &Caller{Name: "from " + host}
}

// Attempt is a running attempt at a task. The tools restrict it to its own child tasks.
func Attempt(taskID, agentID, sessionID string) *Caller {
	return &Caller{
		Name: taskID, TaskID: taskID, AgentID: agentID, SessionID: sessionID,
		allow: []string{"memory.read", "memory.write", "tasks.create", "tasks.status", "tasks.cancel", "tasks.progress"},
	}
}

// Schedule is a workflow's schedule, with the permissions of whoever created it.
func Schedule(name string, permissions []string) *Caller {
	return &Caller{Name: "schedule " + name, allow: permissions}
}

// OverStdio returns c as a session of `claude-flow mcp`, where a model and not a person is calling.
func (c *Caller) OverStdio() *Caller {
	stdio := *c
	stdio.deny = append(slices.Clip(c.deny), "approvals.decide")
	if c.credential.owner {
		stdio.Name = "stdio"
	}
	return &stdio
}

// InSession returns c with the session's id, unless c already has one.
func (c *Caller) InSession(id string) *Caller {
	if c.SessionID != "" {
		return c
	}
	in := *c
	in.SessionID = id
	return &in
}

// Same reports whether two callers have the same identity and permissions. Their tokens may differ.
func (c *Caller) Same(other *Caller) bool {
	return c.Name == other.Name && c.identity == other.identity && slices.Equal(c.allow, other.allow) && c.credential.listener == other.credential.listener
}

// IsOwner reports whether c holds the token in daemon.json. Load limits never lock the owner out.
func (c *Caller) IsOwner() bool { return c.credential.owner }

// WithoutExpiry returns c without an expiry, for a session whose client renews its token as it goes.
func (c *Caller) WithoutExpiry() *Caller {
	lasting := *c
	lasting.expires = time.Time{}
	return &lasting
}

// Identity is unique to the caller, and stable across sessions and daemons.
func (c *Caller) Identity() string { return c.Name + "\n" + c.identity }

// RateLimitKey names the rate limit that c's requests count against: its session's, or else its credential's.
func (c *Caller) RateLimitKey() string { return cmp.Or(c.SessionID, c.Name+c.identity) }

type callerKey struct{}

// With returns a context for calls by c.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns the caller in ctx, or a caller with no permissions.
func From(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return &Caller{Name: "unknown"}
}
