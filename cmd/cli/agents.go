package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) agents() *cobra.Command {
	return group("agents", "Add, list and remove agents", a.listAgents(), a.spawnAgent(), a.showAgent(), a.terminateAgent())
}

func (a *app) listAgents() *cobra.Command {
	var in roster.Filter
	return methodCommand[roster.Filter, tools.AgentList]{
		use: "list", aliases: []string{"ls"}, short: "List the agents", method: "agents/list", args: cobra.NoArgs,
		example: "  claude-flow agents list", input: &in,
		jsonValue: func(out tools.AgentList) any { return out.Agents },
		print: func(out tools.AgentList) {
			t := newTable("ID", "NAME", "TYPE", "RUNTIME", "STATUS", "COST", "SPAWNED")
			for _, agent := range out.Agents {
				t.add(shortID(agent.ID), agent.Name, agent.Type, agent.Runtime, statusCell(agent.Status), formatCost(agent.Usage), relativeTime(agent.CreatedAt))
			}
			t.list("There is no agent. One is made when a task needs it, or by `claude-flow agents spawn`.")
			noteRemaining(in.Page, out.Count, out.Total)
		},
	}.build(a)
}

func (a *app) spawnAgent() *cobra.Command {
	return methodCommand[agents.Spec, tools.SpawnResult]{
		use: "spawn NAME", short: "Add an agent with a role, runtime or model of your choice, and print its id", method: "agents/spawn",
		example: "  claude-flow agents spawn reviewer --type analyst --runtime codex",
		input:   &agents.Spec{Type: "custom"}, positional: []string{"name"},
		jsonValue: func(out tools.SpawnResult) any { return out.Profile },
		print: func(out tools.SpawnResult) {
			note("%s is a new %s agent on %s.", out.Profile.Name, out.Profile.Type, out.Profile.Runtime)
			say("%s", out.AgentID)
		},
	}.build(a)
}

func (a *app) showAgent() *cobra.Command {
	return methodCommand[tools.AgentRef, tools.AgentResult]{
		use: "info AGENT", aliases: []string{"show"}, short: "Show an agent", method: "agents/info", complete: byPosition(a.agentNames()),
		example: "  claude-flow agents info reviewer", positional: []string{"agentId"},
		jsonValue: func(out tools.AgentResult) any { return out.Agent },
		print: func(out tools.AgentResult) {
			agent := out.Agent
			say("%s  %s", bold.of(agent.Name), faint.of(agent.ID))
			printField("Status", statusCell(agent.Status))
			if !agent.PausedUntil.IsZero() {
				printField("Resumes", relativeTime(agent.PausedUntil))
			}
			printField("Type", agent.Type)
			printField("Runtime", strings.TrimSpace(agent.Runtime+" "+agent.Model))
			printField("Can do", strings.Join(agent.Capabilities, ", "))
			printField("Works in", agent.WorkingDirectory)
			printField("At once", agent.MaxConcurrentTasks)
			printSpending(agent.Usage, agent.Budget)
			printField("Spawned", relativeTime(agent.CreatedAt))
			printBlock("Instructions", agent.SystemPrompt)
		},
	}.build(a)
}

func (a *app) terminateAgent() *cobra.Command {
	return methodCommand[tools.TerminateInput, tools.AgentRef]{
		use: "terminate AGENT", short: "Give an agent no more tasks", method: "agents/terminate", complete: byPosition(a.agentNames()),
		example: "  claude-flow agents terminate reviewer --graceful=false", positional: []string{"agentId"},
		print: func(out tools.AgentRef) {
			say("%s %s", shortID(out.AgentID), statusCell(agents.Terminated))
		},
	}.build(a)
}
