package runtimes_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestAProgramRunsWhereverItIsInstalled has each program print the files, of all that there are, that it can read.
func TestAProgramRunsWhereverItIsInstalled(t *testing.T) {
	const (
		script = `for file in $FILES; do if (: < "$TOP/$file") 2>/dev/null; then echo "$file"; fi; done`
		shell  = "#!/bin/sh\n" + script
	)
	files := map[string]string{
		"home/.ssh/key": "", "home/agent": shell, "home/settings": "", "home/tools/agent": shell, "home/tools/notes": "",
		"home/npm/node_modules/cli/node_modules/inner/agent": "#!/usr/bin/env -S A=b interpreter\n" + script, "home/npm/node_modules/dependency/index": "",
		"home/lang/bin/interpreter": "#!/bin/sh\nexec sh \"$@\"", "home/lang/lib/standard": "",
		"root/agent.sh": shell, "root/.env": "", "root/.claude-flow/state/token": shell, "root/edited.sh": "#!TOP/home/tools/agent\n" + script,
		"opt/agent": shell, "opt/library": "",
	}
	links := map[string]string{
		"home/bin/cli": "../npm/node_modules/cli/node_modules/inner/agent", "root/linked.sh": "agent.sh",
		"root/swapped": "../home/.ssh/key", "root/folder": "../home/.ssh", "root/state": ".claude-flow/state/token",
	}
	for name, c := range map[string]struct{ command, args, variable, want string }{
		"in the home folder":      {command: "TOP/home/tools/agent", want: "home/tools/agent"},
		"outside the home folder": {command: "TOP/opt/agent", want: "opt/agent opt/library"},
		"untracked in the root":   {command: "./agent.sh", want: "root/agent.sh"},
		"linked within the root":  {command: "./linked.sh", want: "root/agent.sh"},
		"by npm": {command: "TOP/home/bin/cli",
			want: "home/lang/bin/interpreter home/lang/lib/standard home/npm/node_modules/cli/node_modules/inner/agent home/npm/node_modules/dependency/index"},
		"named by arguments":        {command: "sh", args: "TOP/home/agent --settings=TOP/home/settings TOP/home/.ssh", want: "home/agent home/settings"},
		"named by a variable":       {command: "./agent.sh", variable: "TOP/home/settings", want: "home/settings root/agent.sh"},
		"swapped for links":         {command: "./agent.sh", args: "TOP/root/swapped TOP/root/folder/key TOP/root/state", variable: "TOP/root/swapped", want: "root/agent.sh"},
		"given another interpreter": {command: "sh", args: "TOP/root/edited.sh", want: "root/edited.sh"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := t.TempDir()
			inTop := strings.NewReplacer("TOP/", top+"/").Replace
			for name, content := range files {
				testkit.Write(t, top, name, strings.Replace(content, "#!TOP", "#!"+top, 1))
			}
			testkit.OK(t, os.Mkdir(filepath.Join(top, "home/bin"), 0o755))
			for name, target := range links {
				testkit.OK(t, os.Symlink(target, filepath.Join(top, name)))
			}
			r := runtimetest.Fake(t, "command", "")
			r.Writable, r.Environ = r.Job.Dir, []string{"HOME=" + top + "/home"}
			r.Project.Root, r.Project.State = top+"/root", top+"/root/.claude-flow/state"
			r.Settings = config.Runtime{Command: inTop(c.command), Args: strings.Fields(inTop(c.args)), Env: map[string]string{
				"TOP": top, "FILES": strings.Join(slices.Sorted(maps.Keys(files)), " "), "OWN": inTop(c.variable), "PATH": top + "/home/lang/bin:" + os.Getenv("PATH"),
			}}
			r.Job.Env = []string{"TASKS=" + top + "/home/.ssh/key"}
			testkit.Equal(t, strings.Fields(r.MustRun().Text), strings.Fields(c.want))
		})
	}
}
