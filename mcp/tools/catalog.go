// Package tools defines what the daemon offers: a file for each tool, and one each for the resources and the prompts.
//
// A tool's file has its name, description, types, permission, example and handler. tools/list and docs/tools.md are derived
// from these, and a test runs every example. To add a tool, copy agents_info.go, and list the tool in toolsets.go.
// A toolset is a struct of what its tools use, which package daemon fills in.
//
// Package pipeline has checked the input and the permission before a handler runs. The handler checks what depends on the
// arguments, by the rules in access.go and paths.go, and leaves changes of tasks to package lifecycle.
// An input or result type is exported if the command line or a worker uses it too.
package tools

import (
	"slices"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Toolsets is everything that is built in. The zero value is enough to read the catalog, but not to call a tool.
type Toolsets struct {
	Agents    AgentTools
	Tasks     TaskTools
	Memory    MemoryTools
	Workflows WorkflowTools
	System    SystemTools
	Config    ConfigTools
	Terminal  TerminalTools
	Gateway   GatewayTools
	Approvals ApprovalTools
	Extras    ExtraTools
	Admin     AdminTools
	Fleet     FleetTools
}

const instructions = `claude-flow runs coding agents and shell commands as durable tasks, and checks their work itself.

The loop:
1. agentsSpawn, if you want a particular role, runtime or model. Otherwise an agent is made when a task needs one.
2. tasksCreate, with a description that stands alone and verify commands that prove the work. Order tasks with dependencies.
3. tasksWait until done is true. Each call returns within 45 s, and the work goes on whether or not you wait.
4. Read the evidence. Trust status, verified and checks, which the daemon saw, over output.text, which is the agent's own account. tasksLogs has the transcript.
5. After a failure, tasksRetry with feedback. If a task does not start, its waitingOn says why.
6. In a git repository an agent works on a branch of its own. Read it with tasksStatus and diff, and land it with tasksMerge, or create the task with merge.

Search memoryQuery before you start, and memoryStore what others should know. systemStatus shows what needs a person. The last six characters of an id stand for it.`

// Catalog returns the tools, resources and prompts, in the order of tools/list and docs/tools.md.
func (s *Toolsets) Catalog() pipeline.Catalog {
	return pipeline.Catalog{
		Instructions: instructions,
		Tools: slices.Concat(
			s.Agents.tools(), s.Tasks.tools(), s.Memory.tools(), s.Workflows.tools(), s.System.tools(), s.Config.tools(),
			s.Terminal.tools(), s.Gateway.tools(), s.Approvals.tools(),
			// Methods that are named here are unlisted ones, which the manual shows apart from the rest of their toolset.
			[]*pipeline.Tool{s.Admin.systemLogs()},
			s.Extras.tools(),
			[]*pipeline.Tool{
				s.Tasks.tasksOpen(), s.Workflows.workflowRetry(), s.Admin.systemInfo(), s.Gateway.toolsSchema(),
				s.Admin.eventsList(), s.Admin.auditList(), s.Config.configReload(),
			},
			s.Admin.tools(), s.Fleet.tools(),
		),
		Resources: slices.Concat(s.Tasks.resources(), s.Agents.resources(), s.Memory.resources(), s.Workflows.resources(), s.Config.resources()),
		Prompts:   []pipeline.Prompt{summarisePrompt(), planPrompt(), s.Tasks.reviewPrompt()},
		IDs:       s.Tasks.completeID,
	}
}
