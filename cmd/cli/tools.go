package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/toollint"
)

func (a *app) tools() *cobra.Command {
	return group("tools", "Find, call and check MCP tools",
		a.findTools("list", "List the tools that you may call", "  claude-flow tools list --server db", cobra.NoArgs),
		a.findTools("search [WORDS]", "Find tools by what they do", "  claude-flow tools search read a file", cobra.ArbitraryArgs),
		a.toolInfo(), a.invokeTool(), a.loginToServer(), a.logoutOfServer(), a.lint())
}

func (a *app) lint() *cobra.Command {
	var naming, failOn, format string
	var rules []string
	command := &cobra.Command{
		Use:   "lint [FILE | -]",
		Short: "Check a tools/list result, the daemon's own or any server's",
		Long: "Check a tools/list result, the daemon's own or any server's.\n\n" +
			"FILE holds the result, the whole JSON-RPC response, or only the list of tools.\n\nRules:\n" + toollint.Help(),
		Example: `  claude-flow tools lint
  claude-flow tools lint tools.json --naming snake --rule output-schema=off --fail-on warning
  claude-flow tools lint tools.json --format sarif > tools.sarif`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if a.json {
				format = "json"
			}
			linter, err := toollint.New(naming, failOn, format, rules)
			if err != nil {
				return usageError{err}
			}
			name, list, err := a.toolList(command.Context(), args)
			if err != nil {
				return err
			}
			report, err := linter.Check(name, list)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if err := linter.Write(documentWriter(), report); err != nil || !report.Failed {
				return err
			}
			return errReported
		},
	}
	flags := command.Flags()
	flags.StringVar(&naming, "naming", "camel", "the style of names: camel or snake")
	flags.StringArrayVar(&rules, "rule", nil, "id=off, info, warning or error, to turn a rule off or regrade it (repeatable)")
	flags.StringVar(&failOn, "fail-on", "error", "the least severity that gives exit status 1: info, warning, error or never")
	flags.StringVar(&format, "format", "text", "text, json, junit or sarif")
	return command
}

func (a *app) toolList(ctx context.Context, args []string) (name string, list []byte, err error) {
	if len(args) == 1 {
		source := args[0]
		if source != "-" {
			source = "@" + source
		}
		list, err = readArgument(source)
		return args[0], list, err
	}
	all := []json.RawMessage{}
	var params struct {
		Cursor string `json:"cursor,omitempty"`
	}
	for more := true; more; more = params.Cursor != "" {
		var page struct {
			Tools []json.RawMessage `json:"tools"`
			Next  string            `json:"nextCursor"`
		}
		if err := a.call(ctx, true, "tools/list", params, &page); err != nil {
			return "", nil, err
		}
		all = append(all, page.Tools...)
		params.Cursor = page.Next
	}
	list, err = json.MarshalIndent(all, "", "  ")
	return "tools/list", list, err
}
