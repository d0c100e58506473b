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
	return verb[roster.Filter, tools.AgentList]{
		use: "list", aliases: []string{"ls"}, short: "List the agents", method: "agents/list", args: cobra.NoArgs,
		example: "  claude-flow agents list",
		data:    func(out tools.AgentList) any { return out.Agents },
		show: func(in roster.Filter, out tools.AgentList) {
			t := newTable("ID", "NAME", "TYPE", "RUNTIME", "STATUS", "COST", "SPAWNED")
			for _, agent := range out.Agents {
				t.add(shortID(agent.ID), agent.Name, agent.Type, agent.Runtime, state(agent.Status), formatCost(agent.Usage), when(agent.CreatedAt))
			}
			t.list("There is no agent. One is made when a task needs it, or by `claude-flow agents spawn`.")
			noteRest(in.Page, out.Count, out.Total)
		},
	}.command(a)
}

func (a *app) spawnAgent() *cobra.Command {
	return verb[agents.Spec, tools.Spawned]{
		use: "spawn NAME", short: "Add an agent with a role, runtime or model of your choice, and print its id", method: "agents/spawn", args: cobra.ExactArgs(1),
		example: "  claude-flow agents spawn reviewer --type analyst --runtime codex",
		input:   agents.Spec{Type: "custom"}, positional: []string{"name"},
		take: func(in *agents.Spec, args []string) error { in.Name = args[0]; return nil },
		data: func(out tools.Spawned) any { return out.Profile },
		show: func(_ agents.Spec, out tools.Spawned) {
			note("%s is a new %s agent on %s.", out.Profile.Name, out.Profile.Type, out.Profile.Runtime)
			say("%s", out.AgentID)
		},
	}.command(a)
}

func (a *app) showAgent() *cobra.Command {
	return verb[tools.AgentRef, tools.AgentResult]{
		use: "info AGENT", aliases: []string{"show"}, short: "Show an agent", method: "agents/info", args: cobra.ExactArgs(1), complete: at(a.agentNames()),
		example: "  claude-flow agents info reviewer", positional: []string{"agentId"},
		take: func(in *tools.AgentRef, args []string) error { in.AgentID = args[0]; return nil },
		data: func(out tools.AgentResult) any { return out.Agent },
		show: func(_ tools.AgentRef, out tools.AgentResult) {
			agent := out.Agent
			say("%s  %s", bold.of(agent.Name), faint.of(agent.ID))
			fact("Status", state(agent.Status))
			if !agent.PausedUntil.IsZero() {
				fact("Resumes", when(agent.PausedUntil))
			}
			fact("Type", agent.Type)
			fact("Runtime", strings.TrimSpace(agent.Runtime+" "+agent.Model))
			fact("Can do", strings.Join(agent.Capabilities, ", "))
			fact("Works in", agent.WorkingDirectory)
			fact("At once", agent.MaxConcurrentTasks)
			printSpending(agent.Usage, agent.Budget)
			fact("Spawned", when(agent.CreatedAt))
			passage("Instructions", agent.SystemPrompt)
		},
	}.command(a)
}

func (a *app) terminateAgent() *cobra.Command {
	return verb[tools.Termination, tools.AgentRef]{
		use: "terminate AGENT", short: "Give an agent no more tasks", method: "agents/terminate", args: cobra.ExactArgs(1), complete: at(a.agentNames()),
		example: "  claude-flow agents terminate reviewer --graceful=false", positional: []string{"agentId"},
		take: func(in *tools.Termination, args []string) error { in.AgentID = args[0]; return nil },
		show: func(_ tools.Termination, out tools.AgentRef) {
			say("%s %s", shortID(out.AgentID), state(agents.Terminated))
		},
	}.command(a)
}
