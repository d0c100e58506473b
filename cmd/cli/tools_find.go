package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) findTools(use, short, example string, args cobra.PositionalArgs) *cobra.Command {
	q := tools.ToolQuery{Limit: 10_000}
	command := &cobra.Command{
		Use: use, Short: short, Example: example, Args: args,
		RunE: func(command *cobra.Command, words []string) error {
			var found tools.ToolSearchResult
			q.Query = strings.Join(words, " ")
			if err := a.call(command.Context(), true, "tools/search", q, &found); err != nil {
				return err
			}
			warn(found.Warnings...)
			if a.json {
				return printJSON(found.Tools)
			}
			list := newTable("NAME", "SERVER", "CATEGORY", "LEVEL", "DESCRIPTION")
			for _, t := range found.Tools {
				list.add(t.Name, t.Server, cmp.Or(t.Category, "-"), statusCell(t.Level), text.FirstLine(t.Description, 200))
			}
			list.list("No tool fits.")
			return nil
		},
	}
	command.Flags().StringVar(&q.Server, "server", "", "only this server's, or custom, or built-in")
	command.Flags().StringVar(&q.Category, "category", "", "only this category's")
	command.Flags().StringVar(&q.Pattern, "pattern", "", "only names such as 'db-*'")
	return command
}

// inputSchema is what the command line needs of a tool's input schema.
type inputSchema struct {
	Properties map[string]struct {
		Type, Default json.RawMessage
		Items         struct{ Type json.RawMessage }
		Description   string
		Comment       string `json:"$comment"`
	}
	Required []string
}

func inputSchemaOf(t tools.ToolInfo) (s inputSchema) {
	_ = json.Unmarshal(t.InputSchema, &s) // an upstream's schema may have any form; keep the parts that decode
	return s
}

func (a *app) toolInfo() *cobra.Command {
	in := tools.TraceInput{Mode: "info"}
	command := &cobra.Command{
		Use: "info NAME", Short: "Show a tool's parameters, and the rule that decides its calls", Example: "  claude-flow tools info db-query --agent reviewer", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.toolNames()),
		RunE: func(command *cobra.Command, args []string) error {
			var trace tools.Trace
			in.Name = args[0]
			if err := a.call(command.Context(), true, "tools/trace", in, &trace); err != nil {
				return err
			} else if a.json {
				return printJSON(trace)
			}
			t, input := trace.Tool, inputSchemaOf(trace.Tool)
			say("%s\n\n%s\n\nServer:    %s\nCategory:  %s\nSpellings: %s\nPolicy:    %s, by %s", t.Name, t.Description, t.Server, cmp.Or(t.Category, "-"), strings.Join(trace.Spellings, ", "), trace.Rule.Level, trace.Rule)
			if trace.Sandbox != "" {
				say("Sandbox:   %s", trace.Sandbox)
			}
			parameters := newTable()
			for _, name := range slices.Sorted(maps.Keys(input.Properties)) {
				p, need := input.Properties[name], "optional"
				if slices.Contains(input.Required, name) {
					need = "required"
				} else if p.Default != nil {
					need = "default " + text.FirstLine(string(p.Default), 30)
				}
				parameters.add("--"+name, cmp.Or(strings.Trim(string(p.Type), `"`), "any"), need, text.FirstLine(p.Description, 200))
			}
			parameters.section("Parameters")
			return nil
		},
	}
	command.Flags().StringVar(&in.AgentID, "agent", "", "show the rule for this agent, by its id or name")
	return command
}
