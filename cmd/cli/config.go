package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) config() *cobra.Command {
	return group("config", "Show, check and change the settings", a.getSettings(), a.validateSettings(), a.updateSetting(), a.reloadSettings())
}

func (a *app) getSettings() *cobra.Command {
	var in tools.ConfigQuery
	return methodCommand[tools.ConfigQuery, tools.ConfigResult]{
		use: "get [SECTION]", short: "Show the settings in force, with secrets masked", method: "config/get", args: cobra.MaximumNArgs(1), complete: byPosition(settingKeys),
		example: "  claude-flow config get orchestrator", positional: []string{"section"}, input: &in,
		jsonValue: func(out tools.ConfigResult) any { return out.Config },
		print: func(out tools.ConfigResult) {
			t := newTable("KEY", "VALUE")
			var walk func(key string, value any)
			walk = func(key string, value any) {
				section, isSection := value.(map[string]any)
				for _, name := range slices.Sorted(maps.Keys(section)) {
					if _, deeper := section[name].(map[string]any); !deeper && strings.HasSuffix(key, "."+name) { // one setting was asked for
						walk(key, section[name])
					} else {
						walk(strings.TrimPrefix(key+"."+name, "."), section[name])
					}
				}
				if s, isText := value.(string); isText {
					t.add(key, s)
				} else if !isSection {
					t.add(key, string(jsonrpc.Raw(value)))
				}
			}
			walk(in.Section, out.Config)
			t.list("Nothing is set there.")
		},
	}.build(a)
}

func settingKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return config.Keys(), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) updateSetting() *cobra.Command {
	return methodCommand[tools.SettingsChange, tools.ReconfigureResult]{
		use: "update KEY VALUE", aliases: []string{"set"}, short: "Change a number, a duration or the log level, in the file and in the daemon", method: "config/update",
		example: "  claude-flow config update orchestrator.maxConcurrentAgents 4", complete: byPosition(settingKeys), positional: []string{"section", "config"},
		parseArgs: func(in *tools.SettingsChange, args []string) error {
			dot := strings.LastIndexByte(args[0], '.')
			if dot < 1 {
				return errors.New("a key names its section too, as in orchestrator.taskTimeout; `claude-flow config get` lists them")
			}
			var value any = args[1]
			if json.Valid([]byte(args[1])) {
				value = json.RawMessage(args[1])
			}
			in.Section, in.Config = args[0][:dot], map[string]any{args[0][dot+1:]: value}
			return nil
		},
		print: printApplied,
	}.build(a)
}

func printApplied(result tools.ReconfigureResult) {
	say("Applied: %s", cmp.Or(strings.Join(result.Applied, ", "), "no changes to the settings"))
}

func (a *app) reloadSettings() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Make the running daemon read its settings file and .env again",
		Long: `Make the running daemon read its settings file and .env again.
If anything in them is wrong, the settings in force stay. Connections whose credential was removed are closed.`,
		Example: "  claude-flow config reload",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			a.warned = true // the warning about changed settings would only suggest this command
			var result tools.ReconfigureResult
			if err := a.call(command.Context(), false, "config/reload", nil, &result); err != nil {
				return err
			} else if a.json {
				return printJSON(result)
			}
			warn(result.Warnings...)
			printApplied(result)
			note("The gateway's files are in force as they are now.")
			return nil
		},
	}
}
