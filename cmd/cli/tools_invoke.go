package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

type invokeOptions struct {
	dryRun, timing bool
	agent          string
}

func (a *app) invokeTool() *cobra.Command {
	var o invokeOptions
	command := &cobra.Command{
		Use:   "invoke NAME [--PARAMETER VALUE]...",
		Short: "Call a tool",
		Long: `Call a tool.

Flags after NAME are the tool's parameters, unless it has none of that name and the flag is one of those below.
A list or an object is written as JSON. A list of texts may also be given by repeating its flag.`,
		Example: `  claude-flow tools invoke db-query --sql "select 1" --timing
  claude-flow tools invoke db-drop --table users --dry-run`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: byPosition(a.toolNames()),
		RunE: func(command *cobra.Command, args []string) error { return a.invoke(command, args[0], args[1:], &o) },
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&o.dryRun, "dry-run", false, "check the arguments and show the rule that decides, without calling it")
	flags.BoolVar(&o.timing, "timing", false, "show where the time went")
	flags.StringVar(&o.agent, "agent", "", "with --dry-run, show the rule for this agent")
	return command
}

// toolFlag is a flag given after the tool's name. value is nil if the flag has none.
type toolFlag struct {
	name  string
	value *string
}

func splitFlags(args []string) (flags []toolFlag, err error) {
	for ; len(args) > 0; args = args[1:] {
		name, isFlag := strings.CutPrefix(args[0], "--")
		if !isFlag || name == "" {
			return nil, usagef("%q is not a flag; give each parameter as --NAME VALUE", args[0])
		}
		f := toolFlag{name: name}
		if name, value, joined := strings.Cut(name, "="); joined {
			f = toolFlag{name, &value}
		} else if len(args) > 1 && !strings.HasPrefix(args[1], "--") {
			f.value, args = &args[1], args[1:]
		}
		flags = append(flags, f)
	}
	return flags, nil
}

func (a *app) invoke(command *cobra.Command, name string, args []string, o *invokeOptions) error {
	flags, err := splitFlags(args)
	if err != nil {
		return err
	}
	var trace tools.Trace
	if err := a.call(command.Context(), true, "tools/trace", tools.TraceInput{Name: name, Mode: "info"}, &trace); err != nil {
		return err
	}
	input, arguments := inputSchemaOf(trace.Tool), map[string]any{}
	for _, f := range flags {
		_, isParameter := input.Properties[f.name]
		switch {
		case f.name == "help" && !isParameter:
			return command.Help()
		case !isParameter && slices.Contains([]string{"dry-run", "timing", "agent", "json"}, f.name):
			err = command.Flags().Set(f.name, *cmp.Or(f.value, new("true")))
		case !isParameter && command.Flags().Lookup(f.name) != nil:
			err = fmt.Errorf("put --%s before the tool's name", f.name)
		default:
			err = input.set(arguments, f)
		}
		if err != nil {
			return usageError{err}
		}
	}
	in := tools.TraceInput{Name: name, Arguments: jsonrpc.Raw(arguments), Mode: "run", AgentID: o.agent}
	if o.dryRun {
		in.Mode = "dry-run"
	} else if trace.Rule.Level == policy.Ask {
		note("By %s this needs a person's answer. If it waits, see in another terminal: claude-flow approvals list", trace.Rule)
	}
	began := time.Now()
	if err := a.call(command.Context(), true, "tools/trace", in, &trace); err != nil {
		return err
	}
	return a.printTrace(trace, in, o, time.Since(began))
}

// set adds a flag to the arguments, as the type that the tool asks for.
func (s inputSchema) set(arguments map[string]any, f toolFlag) error {
	for name := range s.Properties {
		if _, exact := s.Properties[f.name]; !exact && schema.Fold(name) == schema.Fold(f.name) {
			f.name = name
		}
	}
	p, known := s.Properties[f.name]
	kind := string(p.Type)
	switch {
	case !known && len(s.Properties) > 0:
		return fmt.Errorf("the tool has no parameter %s; it has %s", f.name, strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", "))
	case f.value == nil && !strings.Contains(kind, "boolean"):
		return fmt.Errorf("--%s needs a value; write one that begins with -- as --%[1]s=VALUE", f.name)
	case arguments[f.name] != nil && !strings.Contains(kind, "array"):
		return fmt.Errorf("--%s is given twice", f.name)
	}
	typed := *cmp.Or(f.value, new("true"))
	if schema.IsDuration(&schema.Schema{Comment: p.Comment}) {
		if err := checkUnit(f.name, typed); err != nil {
			return err
		}
	}
	var value any = typed
	if !strings.Contains(kind, "string") && json.Valid([]byte(typed)) {
		value, _ = schema.Parse([]byte(typed))
	}
	if strings.Contains(kind, "array") {
		items, isList := value.([]any)
		switch earlier, _ := arguments[f.name].([]any); {
		case isList:
			value = append(append([]any{}, earlier...), items...)
		case strings.Contains(string(p.Items.Type), "string"):
			value = append(earlier, typed)
		default:
			value = append(earlier, value)
		}
	}
	arguments[f.name] = value
	return nil
}

func (a *app) printTrace(trace tools.Trace, in tools.TraceInput, o *invokeOptions, took time.Duration) (err error) {
	var result struct {
		Content []struct{ Type, Text, MimeType, URI string }
		IsError bool
	}
	_ = json.Unmarshal(trace.Result, &result) // only an upstream's has these
	switch {
	case o.dryRun && a.json:
		err = printJSON(trace)
	case o.dryRun:
		say("%s %s\nPolicy: %s, by %s. Nothing was called.", trace.Tool.Name, in.Arguments, trace.Rule.Level, trace.Rule)
	case a.json || len(result.Content) == 0:
		err = printJSON(trace.Result)
	default:
		for _, part := range result.Content {
			say("%s", cmp.Or(part.Text, fmt.Sprintf("[%s %s; --json has it whole]", part.Type, cmp.Or(part.MimeType, part.URI))))
		}
	}
	if o.timing && !o.dryRun {
		rest := took.Seconds() * 1000
		for _, lap := range trace.Timing {
			rest -= lap.Ms
			note("%-10s %9.2f ms", lap.Stage, lap.Ms)
		}
		note("%-10s %9.2f ms\n%-10s %9.2f ms", "transport", rest, "total", took.Seconds()*1000)
	}
	if err == nil && (result.IsError || trace.Rule.Level == policy.Deny) {
		return errReported
	}
	return err
}
