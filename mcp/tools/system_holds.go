package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxApprovalHolds is how many of the pending approvals system/holds looks at.
const maxApprovalHolds = 200

type hold struct {
	TaskID   string   `json:"taskId" jsonschema:"The task that cannot go on"`
	Name     string   `json:"name" jsonschema:"Its label"`
	Kind     string   `json:"kind" jsonschema:"approval, budget, stuck or waiting, as in the attention of system/status"`
	Reason   string   `json:"reason" jsonschema:"Why, and what to do"`
	RunID    string   `json:"runId,omitempty" jsonschema:"The run that it holds up"`
	AgentIDs []string `json:"agentIds" jsonschema:"The agents that have it, or could take it"`
}

type holdList struct {
	Holds []hold `json:"holds" jsonschema:"The tasks of the newest 200 approvals, and the first of each group of queued tasks that cannot start"`
}

func (ts *SystemTools) systemHolds() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/holds", Title: "Show what holds up runs and agents", Permission: "tasks.list", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "List the tasks that go on only once a person acts, each with its run and its agents.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (holdList, error) {
		return store.View(ctx, ts.DB, func(tx *store.Tx) (holdList, error) {
			queued, err := ts.queueHolds(tx)
			if err != nil || !auth.From(ctx).Can("approvals.list") {
				return holdList{queued}, err
			}
			asked, err := approvalHolds(tx)
			return holdList{append(queued, asked...)}, err
		})
	})
}

func approvalHolds(tx *store.Tx) (holds []hold, err error) {
	pending, _, err := inbox.List(tx, inbox.Filter{Status: inbox.Pending, Page: store.Page{Limit: maxApprovalHolds}})
	for _, approval := range pending {
		if approval.TaskID == "" {
			continue
		}
		task, err := taskdb.Get(tx, approval.TaskID)
		if err != nil {
			return nil, err
		}
		command := "claude-flow approvals allow " + store.ShortID(approval.ID)
		if approval.Kind == inbox.Question {
			command = "claude-flow tasks answer " + store.ShortID(task.ID) + " TEXT"
		}
		h, err := newHold(tx, task, "approval", "it waits for your answer: "+command)
		if err != nil {
			return nil, err
		}
		if task.AssignedAgent != "" && approval.Kind != inbox.Work { // finished work keeps no agent waiting
			h.AgentIDs = append(h.AgentIDs, task.AssignedAgent)
		}
		holds = append(holds, h)
	}
	return holds, err
}

func (ts *SystemTools) queueHolds(tx *store.Tx) ([]hold, error) {
	load, err := ts.Rules.ReadLoad(tx)
	if err != nil {
		return nil, err
	}
	blocked, err := ts.blockedLanes(tx, load)
	holds := []hold{}
	for _, b := range blocked {
		h, err := newHold(tx, b.task, b.kind, b.reason)
		if err != nil {
			return nil, err
		}
		if !b.head.Lane.Command {
			eligible, err := roster.Eligible(tx, b.head.Lane, ts.Rules.DefaultRuntime)
			if err != nil {
				return nil, err
			}
			for _, agent := range eligible {
				h.AgentIDs = append(h.AgentIDs, agent.ID)
			}
		}
		holds = append(holds, h)
	}
	return holds, err
}

// newHold gives a child's hold the run of its first ancestor.
func newHold(tx *store.Tx, task *taskdb.Row, kind, reason string) (hold, error) {
	h := hold{TaskID: task.ID, Name: task.MaskedLabel(), Kind: kind, Reason: reason, RunID: task.RunID, AgentIDs: []string{}}
	ancestors, err := taskdb.Ancestors(tx, task)
	if len(ancestors) > 0 {
		h.RunID = ancestors[len(ancestors)-1].RunID
	}
	return h, err
}
