package cli

import (
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/version"
)

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  claude-flow version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return printJSON(map[string]string{"version": version.String()})
			}
			say("claude-flow %s", version.String())
			return nil
		},
	}
}
