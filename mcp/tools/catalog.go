// Package tools defines what the daemon offers: a file for each tool, and one each for the resources and the prompts.
//
// A tool's file has its name, description, types, permission, example and handler. tools/list and docs/tools.md are derived
// from these, and a test runs every example. To add a tool, copy agents_info.go, and list the tool in Catalog.
// A toolset is a struct of what its tools use, which package daemon fills in.
//
// Package pipeline has checked the input and the permission before a handler runs. The handler checks what depends on the
// arguments, by the rules in access.go, and leaves changes of tasks to package lifecycle.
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
	Fleet     FleetTools
}

const instructions = `claude-flow runs coding agents and shell commands as durable tasks, and checks their work itself.

The loop:
1. agentsSpawn, if you want a particular role, runtime or model. Otherwise an agent is made when a task needs one.
2. tasksCreate, with a description that stands alone and verify commands that prove the work. Order tasks with dependencies.
3. tasksWait until done is true. Each call returns within 45 s, and the work goes on whether or not you wait. If the task has held, finished work needs a person, as when it removes a test: stop waiting, and tell the user held.reason and the command: claude-flow approvals allow APPROVAL_ID. Only they may accept it. If held has a question, put it to the user, and give their answer to tasksRetry as feedback, for held.taskId.
4. Read the evidence. Trust status, verified, checks and evidence, which the daemon saw, over output.text, which is the agent's own account. tasksLogs has the transcript.
5. After a failure, tasksRetry with feedback. If a task does not start, its waitingOn says why.
6. In a git repository an agent works on a branch of its own. Read it with tasksStatus and diff, and land it with tasksMerge, or create the task with merge.

Search memoryQuery before you start, and memoryStore what others should know. systemStatus shows what needs a person. The last six characters of an id stand for it.`

// Catalog returns the tools, resources and prompts, in the order of tools/list and docs/tools.md.
func (s *Toolsets) Catalog() pipeline.Catalog {
	a, t, m, w, sys := &s.Agents, &s.Tasks, &s.Memory, &s.Workflows, &s.System
	return pipeline.Catalog{
		Instructions: instructions,
		Tools: []*pipeline.Tool{
			a.agentsSpawn(), a.agentsList(), a.agentsInfo(), a.agentsTerminate(),
			t.tasksCreate(), t.tasksList(), t.tasksStatus(), t.tasksWait(), t.tasksLogs(), t.tasksAssign(), t.tasksCancel(), t.tasksRetry(),
			t.tasksAnswer(), t.tasksTell(), t.tasksMerge(), t.tasksClaim(), t.tasksProgress(), t.tasksComplete(), t.tasksAsk(), t.tasksGiveUp(),
			m.memoryStore(), m.memoryQuery(), m.memoryUpdate(), m.memoryDelete(), m.memoryExport(), m.memoryImport(),
			w.workflowCreate(), w.workflowList(), w.workflowExecute(), w.workflowStatus(), w.workflowCancel(), w.workflowSchedule(),
			sys.systemStatus(), sys.systemMetrics(), sys.systemHealth(),
			s.Config.configGet(), s.Config.configValidate(), s.Config.configUpdate(),
			s.Terminal.terminalExecute(), s.Terminal.terminalCreate(), s.Terminal.terminalList(), s.Terminal.terminalClose(),
			s.Gateway.toolsSearch(), s.Gateway.toolsInvoke(), s.Gateway.toolsTrace(),
			s.Approvals.approvalsList(), s.Approvals.approvalsDecide(), sys.systemLogs(),
			s.Extras.countLines(), s.Extras.queryDB(),
			t.tasksImport(), t.tasksWatches(), t.tasksUnwatch(), t.tasksOpen(), t.tasksAllow(), t.tasksRecheck(), t.tasksRevert(), t.tasksPrune(), w.workflowRetry(), sys.systemReport(), sys.systemInfo(), s.Gateway.toolsSchema(), sys.eventsList(), sys.auditList(),
			s.Config.configReload(), sys.systemStop(), sys.systemSpending(), sys.systemEnvironment(), sys.systemPath(), sys.dashboardLink(),
			t.tasksDiff(), t.tasksUndismiss(), sys.systemHolds(),
			s.Gateway.toolsLogin(), s.Gateway.toolsFinishLogin(), s.Gateway.toolsLogout(),
			s.Fleet.fleetJoin(), s.Fleet.fleetTake(), s.Fleet.fleetReport(),
		},
		Resources: slices.Concat(t.resources(), a.resources(), m.resources(), w.resources(), s.Config.resources()),
		Prompts:   []pipeline.Prompt{summarisePrompt(), planPrompt(), t.reviewPrompt()},
		IDs:       t.DB.IDsWithPrefix,
	}
}
