package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

func (a *app) workflow() *cobra.Command {
	return group("workflow", "Save, run, follow and schedule workflows", &cobra.Command{
		Use: "list", Short: "List the saved workflows, with their schedules and last runs", Example: "  claude-flow workflow list", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.listWorkflows(command.Context()) },
	}, a.createWorkflow(), a.executeWorkflow(), &cobra.Command{
		Use: "graph FILE | NAME", Short: "Print a workflow's steps as a Mermaid flowchart", Example: "  claude-flow workflow graph release.yaml", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.workflowNames),
		RunE: func(command *cobra.Command, args []string) error { return a.graph(command.Context(), args[0]) },
	}, &cobra.Command{
		Use: "status [RUN]", Short: "Show a run's steps, or list recent runs", Example: "  claude-flow workflow status 9WZ3FC", Args: cobra.MaximumNArgs(1), ValidArgsFunction: byPosition(a.runIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listRuns(command.Context())
			}
			return a.showRun(command.Context(), "workflow/status", args[0])
		},
	}, &cobra.Command{
		Use: "cancel RUN", Short: "Stop a run", Example: "  claude-flow workflow cancel 9WZ3FC", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.runIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			return a.showRun(command.Context(), "workflow/cancel", args[0])
		},
	}, a.retryRun(), a.schedule(), &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of workflow files, for editors",
		Long: `Print the JSON Schema of workflow files, for editors.
Save it, and begin a YAML workflow with "# yaml-language-server: $schema=PATH", or give a JSON one the key "$schema".`,
		Example: "  claude-flow workflow schema > workflow.schema.json", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return printJSON(plan.Schema()) },
	})
}

func (a *app) createWorkflow() *cobra.Command {
	type saved struct{ Path string }
	return methodCommand[tools.WorkflowToSave, saved]{
		use: "create FILE", short: "Check a workflow and save it, to be run by name or on a schedule", method: "workflow/create", args: cobra.ExactArgs(1),
		example:    "  claude-flow workflow create release.yaml",
		positional: []string{"name", "description", "variables", "agents", "settings", "tasks", "conditions", "dependencies", "execution"},
		parseArgs: func(in *tools.WorkflowToSave, args []string) error {
			tree, err := document.Read(args[0])
			if err != nil {
				return err
			}
			decoder := json.NewDecoder(bytes.NewReader(jsonrpc.Raw(tree)))
			decoder.DisallowUnknownFields()
			decoder.UseNumber()
			if decoder.Decode(&in.WorkflowFile) != nil {
				return fmt.Errorf("%s has more than can be saved this way, or is no workflow; `claude-flow run --dry-run` checks it, and a copy in .claude-flow/workflows is saved", args[0])
			}
			// Only the file has lines to name, and the decoder has merged keys that differ in letter case.
			_, err = plan.New(tree, plan.Request{File: args[0], Source: args[0]})
			return err
		},
		print: func(out saved) { say("Saved as %s", out.Path) },
	}.build(a)
}

func (a *app) executeWorkflow() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use: "execute FILE | NAME", Aliases: []string{"run"}, Short: "Run a workflow, as `claude-flow run` does", Example: "  claude-flow workflow execute release --param version=1.4",
		Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.workflowNames),
		RunE: func(command *cobra.Command, args []string) error {
			request, err := a.workflowRequest(args[0])
			if err != nil {
				return err
			}
			return a.runWorkflow(command.Context(), request, o)
		},
	}
	o.addWorkflowFlags(command.Flags())
	return command
}

func (a *app) retryRun() *cobra.Command {
	var detach bool
	var budget string
	command := &cobra.Command{
		Use: "retry RUN", Short: "Run again the steps that failed or were cancelled, and follow them", Example: "  claude-flow workflow retry 9WZ3FC", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.runIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			limit, err := parseBudget(budget)
			if err != nil {
				return err
			}
			return a.followRun(command.Context(), "workflow/retry", tools.RunRetry{RunID: args[0], Budget: limit}, detach)
		},
	}
	command.Flags().StringVar(&budget, "budget", "", `a new limit for the whole run: dollars, or "500000 tokens"`)
	command.Flags().BoolVar(&detach, "detach", false, "leave the run going")
	return command
}

func (a *app) listWorkflows(ctx context.Context) error {
	var result struct {
		Workflows []tools.Workflow `json:"workflows"`
	}
	if err := a.call(ctx, true, "workflow/list", store.Page{Limit: 1000}, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Workflows)
	}
	t := newTable("NAME", "STEPS", "SCHEDULE", "NEXT", "LAST RUN", "ABOUT")
	for _, w := range result.Workflows {
		schedule, next, last := "-", time.Time{}, cell{text: "-"}
		about := cmp.Or(w.Error, w.Description)
		if s := w.Schedule; s != nil && len(s.Next) > 0 {
			schedule = s.Cron + " (" + text.FirstLine(scheduleOptions(s), 60) + ")"
			next = s.Next[0]
			about = cmp.Or(s.Error, about)
		}
		if w.LastRun != nil {
			last = statusCell(w.LastRun.Status).style.of(store.ShortID(w.LastRun.ID) + " " + string(w.LastRun.Status))
		}
		t.add(w.Name, w.Steps, schedule, relativeTime(next), last, about)
	}
	t.list("There is none. Save a workflow in .claude-flow/workflows to run it by name, or on a schedule.")
	return nil
}

func (a *app) listRuns(ctx context.Context) error {
	var result struct {
		Runs []workflows.Run `json:"runs"`
	}
	if err := a.call(ctx, true, "workflow/status", nil, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Runs)
	}
	t := newTable("RUN", "NAME", "STATUS", "COST", "STARTED")
	for _, run := range result.Runs {
		t.add(shortID(run.ID), run.Name, statusCell(run.Status), formatCost(run.Usage), relativeTime(run.CreatedAt))
	}
	t.list("No workflow has run yet. `claude-flow workflow list` names the saved ones.")
	return nil
}

func (a *app) showRun(ctx context.Context, method, id string) error {
	return a.withClient(ctx, true, func(client *mcp.Client) error { return a.printRun(ctx, client, method, id) })
}
