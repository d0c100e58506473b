package cli

import (
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) listWatches() *cobra.Command {
	return methodCommand[struct{}, tools.WatchList]{
		use: "watches", short: "List the labels whose issues are being imported, and the issues that are not taken", method: "tasks/watches",
		example: "  claude-flow tasks watches", jsonValue: func(out tools.WatchList) any { return out.Watches },
		print: func(out tools.WatchList) {
			t := newTable("LABEL", "BY", "SINCE")
			for _, watch := range out.Watches {
				t.add(watch.Label, watch.CreatedBy, relativeTime(watch.CreatedAt))
			}
			t.list("No label is watched. Try: claude-flow tasks import --issues LABEL --watch")
			for _, watch := range out.Watches {
				if watch.Error != "" {
					warn(watch.Label + ": " + watch.Error)
				}
				warnOfSkipped(watch.Skipped)
			}
		},
	}.build(a)
}

func (a *app) unwatchLabel() *cobra.Command {
	var in tools.UnwatchInput
	return methodCommand[tools.UnwatchInput, tools.UnwatchResult]{
		use: "unwatch LABEL", short: "Stop importing the issues with a label", method: "tasks/unwatch",
		example: "  claude-flow tasks unwatch agent", positional: []string{"label"}, input: &in,
		print: func(out tools.UnwatchResult) {
			if out.Stopped {
				say("%s is no longer watched. Its tasks go on.", in.Label)
			} else {
				say("%s was not watched. To see what is: claude-flow tasks watches", in.Label)
			}
		},
	}.build(a)
}
