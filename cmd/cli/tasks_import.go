package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func (a *app) importTasks() *cobra.Command {
	var o runOptions
	var in tools.BacklogInput
	command := &cobra.Command{
		Use:   "import FILE | - | --issues LABEL",
		Short: "Queue a task for each unticked item of a checklist, or each issue with a label",
		Long: `Queue a task for each unticked item of a Markdown checklist.

An item's indented text is its detail, and its headings are its context. Nested items
come before their parent, and "after: TITLE" names another item to wait for.
Importing again adds only what is new. An item's box is ticked as its work lands.

--issues takes the forge's open issues instead, if someone with write access has
labelled them. Each commit and pull request closes its issue.`,
		Example: `  claude-flow tasks import TODO.md --dry-run
  claude-flow tasks import TODO.md --merge --budget 20
  claude-flow tasks import --issues agent --pr --watch`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case in.Label == "" && len(args) != 1, in.Label != "" && len(args) > 0:
				return errors.New("tasks import takes one checklist, such as TODO.md, or else --issues LABEL")
			case in.Watch && in.Label == "":
				return errors.New("--watch needs --issues LABEL; to add a checklist's new items, import it again")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.readPromptFlags(command); err != nil {
				return err
			}
			if in.Label == "" {
				if err := a.readChecklist(command.Context(), args[0], &in); err != nil {
					return err
				}
			}
			return a.importBacklog(command.Context(), in, o)
		},
	}
	o.addPromptFlags(command)
	flags := command.Flags()
	flags.Lookup("budget").Usage = `the most that all the tasks may spend together: dollars such as 20, "500000 tokens", or none`
	flags.StringVar(&o.runtime, "runtime", "", "the runtime for the agents, such as claude")
	flags.StringVar(&in.Label, "issues", "", "take the forge's open issues with this label, in place of a checklist")
	flags.BoolVar(&in.Watch, "watch", false, "go on taking such issues, until tasks unwatch")
	flags.BoolVar(&in.DryRun, "dry-run", false, "print the plan, and create nothing")
	flags.Bool("detach", true, "")
	flags.Lookup("detach").Hidden = true // it always returns at once
	return command
}

// readChecklist names a file in a linked work tree as the root would, since it is the same file of the repository.
func (a *app) readChecklist(ctx context.Context, arg string, in *tools.BacklogInput) error {
	var content []byte
	var err error
	if arg = strings.TrimPrefix(arg, "@"); arg == "-" {
		content, err = document.ReadAllText(os.Stdin)
	} else {
		content, err = document.ReadText(arg)
	}
	if err != nil {
		return fmt.Errorf("cannot read the checklist: %w", err)
	}
	if err := document.CheckUTF8(content); err != nil { // JSON would replace such bytes
		return fmt.Errorf("%s: %w", arg, err)
	}
	if in.Checklist = string(content); arg == "-" {
		return nil
	}
	if in.Path, err = filepath.Abs(arg); err == nil {
		in.Path, err = filepath.EvalSymlinks(in.Path)
	}
	if err != nil {
		return err
	}
	if p, err := a.project(ctx); err == nil {
		if path, err := filepath.Rel(cmp.Or(p.LinkedTree, p.Root), in.Path); err == nil && filepath.IsLocal(path) {
			in.Path = path
		}
	}
	return nil
}

func (a *app) importBacklog(ctx context.Context, in tools.BacklogInput, o runOptions) error {
	if in.NoBudget = strings.EqualFold(o.budget, "none"); in.NoBudget {
		o.budget = ""
	}
	spec, err := o.spec("")
	if err != nil {
		return err
	}
	if spec.Directory, err = a.typedIn(ctx); err != nil {
		return err
	}
	if spec.Runtime = o.runtime; !in.DryRun {
		if err := a.matchPath(ctx, "tasks/create", spec); err != nil {
			return err
		}
	}
	in.Type, in.Instructions, in.Tries, in.Options, in.Budget = spec.Type, spec.Description, spec.Tries, spec.Options, spec.Budget
	in.Options.Name, in.Options.Budget = "", tasks.Budget{}
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		if in.Options.Runtime, err = a.chooseRuntime(ctx, client, spec); err != nil {
			return err
		}
		var out tools.BacklogResult
		if err := client.Call(ctx, "tasks/import", in, &out); err != nil {
			return err
		}
		warn(slices.DeleteFunc(slices.Clone(out.Warnings), func(w string) bool { return strings.HasPrefix(w, "no agent could take") })...)
		warnOfSkipped(out.Skipped)
		if a.json {
			return printJSON(out)
		}
		printBacklog(in, out)
		return nil
	})
}

func warnOfSkipped(skipped []backlog.Skipped) {
	for _, issue := range skipped {
		warn(fmt.Sprintf("%s is not taken: %s", issue.URL, issue.Reason))
	}
}

func printBacklog(in tools.BacklogInput, out tools.BacklogResult) {
	t := newTable("LINE", "ID", "STATUS", "NAME", "AFTER LINE")
	if in.Label != "" {
		t = newTable("ISSUE", "ID", "STATUS", "NAME")
	}
	for _, item := range out.Items {
		var after []string
		for _, line := range item.After {
			after = append(after, strconv.Itoa(line))
		}
		var id, status any = "-", "new"
		if item.TaskID != "" {
			id = shortID(item.TaskID)
		}
		if !item.New {
			status = statusCell(item.Status)
		}
		if in.Label != "" {
			t.add(fmt.Sprint("#", item.Issue), id, status, item.Name)
		} else {
			t.add(item.Line, id, status, item.Name, cmp.Or(strings.Join(after, ", "), "-"))
		}
	}
	if len(out.Items) > 0 {
		t.print()
	}
	note("%s", summarizeBacklog(in, out))
	if in.Watch && !in.DryRun {
		note("The daemon looks for more once a minute. To stop that: claude-flow tasks unwatch %s", shellquote.Join(in.Label))
	}
	switch {
	case in.DryRun && out.Created > 0:
		note("To create them, run this again without --dry-run.")
	case slices.ContainsFunc(out.Items, func(item tools.BacklogItem) bool { return item.TaskID != "" }):
		note("To see what became of them: claude-flow report")
	}
}

func summarizeBacklog(in tools.BacklogInput, out tools.BacklogResult) string {
	summary := "Created " + plural(out.Created, "task")
	if in.Label != "" && len(out.Items)+len(out.Skipped) == 0 {
		summary = "No open issue has the label " + in.Label
	} else if out.Created == 0 {
		summary = "Nothing is new"
	} else if in.DryRun {
		summary = "This would create " + plural(out.Created, "task")
	}
	if earlier := len(out.Items) - out.Created; earlier > 0 {
		summary += fmt.Sprintf("; %d imported before", earlier)
	}
	if out.Ticked > 0 {
		summary += fmt.Sprintf("; %d ticked", out.Ticked)
	}
	if len(out.Skipped) > 0 {
		summary += fmt.Sprintf("; %d not taken", len(out.Skipped))
	}
	if total := budget.Amount(out.Budget); !total.IsZero() {
		summary += fmt.Sprintf(". The budget is %s in all, with %s spent", total, budget.Amount(out.Spent).Within(total))
	}
	return summary + "."
}
