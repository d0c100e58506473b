package cli

import "github.com/spf13/cobra"

// Tree returns every command, for scripts/manpages to describe. They are not ready to run.
func Tree() *cobra.Command { return new(app).root() }
