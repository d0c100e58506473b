package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/tools"
)

func (a *app) config() *cobra.Command {
	return group("config", "Work with the settings", &cobra.Command{
		Use:   "reload",
		Short: "Make the running daemon read its settings file and .env again",
		Long: `Make the running daemon read its settings file and .env again.

If anything in them is wrong, the settings in force stay. Connections whose credential was removed are closed.`,
		Example: "  claude-flow config reload",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			a.warned = true // this is the remedy for settings that have changed
			var result tools.Reconfigured
			if err := a.call(command.Context(), false, "config/reload", nil, &result); err != nil {
				return err
			}
			if a.json {
				return printJSON(result)
			}
			warn(result.Warnings...)
			say("Applied: %s", cmp.Or(strings.Join(result.Applied, ", "), "no changes to the settings"))
			note("The gateway's files are in force as they are now.")
			return nil
		},
	})
}
