package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

func (a *app) prune() *cobra.Command {
	return &cobra.Command{
		Use: "prune", Short: "Free the checkouts that are kept for reuse, and branches that are merged or dismissed",
		Long: `Free the checkouts that are kept for reuse, and branches that are merged or dismissed.
Files and stashes that were kept beside those branches go too, though not within 30 days of a merge.
It is safe while tasks run, and changes nothing on a remote.`,
		Example: "  claude-flow prune", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var pruned lifecycle.Pruned
			if err := a.call(command.Context(), true, "tasks/prune", nil, &pruned); err != nil {
				return err
			} else if a.json {
				return printJSON(pruned)
			}
			branches := newTable()
			for _, b := range pruned.Branches {
				why := "dismissed"
				if b.Merged {
					why = "merged"
				}
				branches.add(b.Branch, b.Commit[:12], why, b.Label)
			}
			branches.section("Deleted branches")
			printBlock("Deleted what was kept in", strings.Join(pruned.Kept, "\n"))
			say("Freed %.1f MB.", float64(pruned.Bytes)/(1<<20))
			return nil
		},
	}
}
