package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"
)

func (a *app) mcpCall() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp-call METHOD [JSON | @file | -]",
		Short: "Call one method, and print its result as JSON",
		Example: `  claude-flow mcp-call agents/spawn '{"type":"researcher","name":"Research Assistant"}'
  claude-flow mcp-call tasks/create @task.json
  claude-flow mcp-call tools/list`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: byPosition(methodNames),
		RunE: func(command *cobra.Command, args []string) error {
			var params, result json.RawMessage
			if len(args) == 2 {
				var err error
				if params, err = readArgument(args[1]); err != nil {
					return usagef("cannot read the params: %w", err)
				}
				if err := json.Unmarshal(params, &params); err != nil {
					return usagef(`the params are not valid JSON (%w); write an object in single quotes, such as '{"limit": 5}'`, err)
				}
			}
			if err := a.call(command.Context(), true, args[0], params, &result); err != nil {
				return err
			}
			var relayed struct{ IsError bool }
			_ = json.Unmarshal(result, &relayed) // only the result of a tools/call has it
			if err := printJSON(result); err != nil || !relayed.IsError {
				return err
			}
			return errReported
		},
	}
}
