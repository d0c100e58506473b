// Package roster keeps the roster of agents in the store, and which runtimes are paused.
//
// An agent is a record, not a process: a role, a runtime and limits, under which attempts are started.
// A Row is the public agents.Agent plus fields that only the daemon needs. Start at Eligible, which matches agents to a lane of the queue.
package roster

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Row is an agent as it is stored, with fields that the API hides.
type Row struct {
	agents.Agent
	Environment map[string]string `json:"environment,omitempty"`
	// EndedWithRun is set if the agent was terminated because its run ended. Reopening the run revives it.
	EndedWithRun bool `json:"endedWithRun,omitempty"`
	// ByDaemon says that it was made for a task that no agent could take. Format 1 did not store that, so it may be nil.
	ByDaemon *bool `json:"byDaemon,omitempty"`
}

// DefaultType is that of an agent which the daemon makes for a task that names no type.
const DefaultType = "custom"

// generatedSuffix follows the type in the name of an agent that the daemon made.
var generatedSuffix = text.LazyRegexp(`^-[0-9A-Z]{6}$`)

func (r *Row) madeByDaemon() bool {
	if r.ByDaemon != nil {
		return *r.ByDaemon
	}
	suffix, found := strings.CutPrefix(r.Name, r.Type)
	return found && generatedSuffix().MatchString(suffix) && r.SystemPrompt == rolePrompt(r.Type)
}

// Change is the data of an agent:* event.
type Change struct {
	AgentID string        `json:"agentId"`
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Status  agents.Status `json:"status"`
	Reason  string        `json:"reason,omitempty"`
}

// Insert stores a new agent, filling in the defaults. runID is empty unless a workflow declared the agent.
func Insert(tx *store.Tx, s agents.Spec, runID string) (*Row, error) {
	r := &Row{Environment: s.Environment, ByDaemon: new(false), Agent: agents.Agent{
		ID: store.NewID("agent"), SessionID: store.NewID("session"), Name: s.Name, Type: s.Type,
		Capabilities:       append([]string{}, s.Capabilities...),
		SystemPrompt:       cmp.Or(s.SystemPrompt, rolePrompt(s.Type)),
		MaxConcurrentTasks: cmp.Or(s.MaxConcurrentTasks, 3),
		Priority:           cmp.Or(s.Priority, 5),
		Runtime:            s.Runtime, Model: s.Model, Budget: s.Budget,
		WorkingDirectory: cmp.Or(s.WorkingDirectory, "."),
		Status:           agents.Idle, RunID: runID, CreatedAt: tx.Now,
	}}
	err := tx.Exec("INSERT INTO agents (id, ending, name, type, run_id, live, doc) VALUES (?, ?, ?, ?, ?, 1, ?)",
		r.ID, store.ShortID(r.ID), r.Name, r.Type, runID, store.JSON{V: r})
	if err != nil {
		return nil, fault.Wrap(err, "cannot store the agent %s", r.Name)
	}
	if err := store.AddToCounter(tx, "agents."+string(agents.Idle), 1); err != nil {
		return nil, err
	}
	return r, AppendEvent(tx, r, "agent:spawned", "")
}

// Save stores a change to an agent, and appends an event if its status changed.
func Save(tx *store.Tx, r *Row, status agents.Status, reason string) error {
	was := r.Status
	r.Status = status
	err := tx.Exec("UPDATE agents SET live = ?, doc = ? WHERE id = ?", store.BoolToInt(status != agents.Terminated), store.JSON{V: r}, r.ID)
	if err != nil || was == status {
		return fault.Wrap(err, "cannot save the agent %s", r.Name)
	}
	if err := store.AddToCounter(tx, "agents."+string(was), -1); err != nil {
		return err
	}
	if err := store.AddToCounter(tx, "agents."+string(status), 1); err != nil {
		return err
	}
	return AppendEvent(tx, r, "agent:"+string(status), reason)
}

// AppendEvent appends an event about an agent.
func AppendEvent(tx *store.Tx, r *Row, eventType, reason string) error {
	return events.Append(tx, eventType, r.ID, Change{AgentID: r.ID, Name: r.Name, Type: r.Type, Status: r.Status, Reason: reason})
}

// Get returns the agent with the given id, name, or ending of an id.
// Among agents of one name, a live agent comes before a terminated one, and the project's before a run's.
func Get(tx *store.Tx, ref string) (*Row, error) {
	if r, err := store.First(store.CachedDocs[Row](tx, "agents", "WHERE id = ?", ref)); r != nil || err != nil {
		return r, err
	}
	named, err := store.CachedDocs[Row](tx, "agents", "WHERE name = ? ORDER BY live DESC, run_id, id DESC LIMIT 2", ref)
	switch {
	case err != nil:
		return nil, err
	case len(named) == 2 && named[1].Status != agents.Terminated && (named[0].RunID == "") == (named[1].RunID == ""):
		return nil, fault.New(fault.Conflict, "more than one agent is named %q, such as %s and %s; give an id", ref, named[0].ID, named[1].ID)
	case len(named) > 0:
		return named[0], nil
	}
	return store.Find[Row](tx, "agents", "agent", ref)
}

// Filter selects agents. It is the input of agents/list.
type Filter struct {
	IncludeTerminated bool   `json:"includeTerminated,omitempty" jsonschema:"List terminated agents too"`
	FilterByType      string `json:"filterByType,omitempty" jsonschema:"Only agents of this type"`
	store.Page
}

// List returns the matching agents, oldest first, and how many there are in all.
func List(tx *store.Tx, f Filter) ([]*Row, int, error) {
	var where store.Where
	if !f.IncludeTerminated {
		where.And("live = 1")
	}
	where.Equal("type", f.FilterByType)
	return store.List[Row](tx, "agents", where, "id", f.Page)
}

// Live returns every agent that is not terminated.
func Live(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM agents WHERE live = 1")
}

// OfRun returns the live or the terminated agents of a run. An empty runID selects the agents that belong to no run.
func OfRun(tx *store.Tx, runID string, live bool) ([]*Row, error) {
	return store.CachedDocs[Row](tx, "agents", "WHERE live = ? AND run_id = ? ORDER BY id", store.BoolToInt(live), runID)
}

// Eligible returns the live agents that may take the tasks in a lane, oldest first.
// For a run's lane these are the run's own agents, or the project's if none of those fits.
// One that the daemon made takes only the tasks for which it would make the same again.
func Eligible(tx *store.Tx, lane taskdb.Lane, defaultRuntime func(*store.Tx) string) ([]*Row, error) {
	if lane.AgentID != "" {
		return store.CachedDocs[Row](tx, "agents", "WHERE id = ? AND live = 1", lane.AgentID)
	}
	roster, err := OfRun(tx, lane.RunID, true)
	runtime := lane.Runtime
	roster = slices.DeleteFunc(roster, func(r *Row) bool {
		if r.Lacks(lane) != "" {
			return true
		} else if !r.madeByDaemon() {
			return false
		}
		if runtime == "" {
			runtime = defaultRuntime(tx)
		}
		return r.Runtime != runtime || !strings.EqualFold(r.Type, cmp.Or(lane.AgentType, DefaultType))
	})
	if err == nil && len(roster) == 0 && lane.RunID != "" {
		lane.RunID = ""
		return Eligible(tx, lane, defaultRuntime)
	}
	return roster, err
}

// Lacks names what a lane asks for that the agent does not have, or returns "".
func (r *Row) Lacks(lane taskdb.Lane) string {
	var lacks []string
	if lane.AgentType != "" && !strings.EqualFold(lane.AgentType, r.Type) {
		lacks = append(lacks, "the type "+lane.AgentType)
	}
	if lane.Runtime != "" && lane.Runtime != r.Runtime {
		lacks = append(lacks, "the runtime "+lane.Runtime)
	}
	if lane.Worktree && r.Runtime == agents.External {
		lacks = append(lacks, "a worktree, as it is external")
	} else if lane.Sandboxed && r.Runtime == agents.External {
		lacks = append(lacks, "a sandbox like its parent task's, as it is external")
	}
	if dir := r.WorkingDirectory; lane.Sandboxed && !lane.Worktree && dir != "" && !filepath.IsLocal(dir) && dir != lane.ParentDir {
		lacks = append(lacks, "a workingDirectory that its parent task may write")
	}
	for _, capability := range lane.Capabilities {
		if !slices.ContainsFunc(r.Capabilities, func(has string) bool { return strings.EqualFold(has, capability) }) {
			lacks = append(lacks, "the capability "+capability)
		}
	}
	return strings.Join(lacks, " and ")
}

// Counts returns how many agents have each status.
func Counts(tx *store.Tx) (map[agents.Status]int64, error) {
	c, err := store.Counters(tx, "agents.")
	return map[agents.Status]int64{agents.Idle: c[string(agents.Idle)], agents.Active: c[string(agents.Active)], agents.Terminated: c[string(agents.Terminated)]}, err
}
