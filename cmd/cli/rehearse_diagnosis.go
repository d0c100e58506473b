package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// diagnosis turns a rehearsal into findings, each with its likeliest remedy.
type diagnosis struct {
	*attempt.Rehearsal
	root     string
	settings *config.Config
	base     checkout.Base
	// uncommitted are the user's files that the checkout lacks, and withheld the variables that its commands do.
	uncommitted, withheld []string

	found []stepFinding
	total time.Duration
}

func (d *diagnosis) findings() []stepFinding {
	if d.Checkout.Failure != "" && !d.timedOut() {
		var c findings
		c.failFromError("checkout", d.Checkout.Failure, "")
		return []stepFinding{{finding: c[0], Seconds: d.Checkout.Took.Seconds(), Output: lastLines(d.Checkout.Output)}}
	}
	d.addStep("checkout", "a checkout of "+path.Join(d.base.Remote, d.base.Name), d.Checkout)
	for line := range strings.Lines(d.Checkout.Output) {
		d.add(finding{"checkout", "warning", strings.TrimSpace(line), ""})
	}
	if d.SetUp != nil {
		d.addStep("set-up", "`"+text.FirstLine(strings.Join(d.settings.Orchestrator.WorktreeSetup, "`, `"), 200)+"`", *d.SetUp)
	}
	for _, warning := range d.Warnings {
		d.add(finding{"check", "warning", warning, ""})
	}
	for _, check := range d.Checks {
		name := "`" + text.FirstLine(check.Command, 200) + "`"
		d.addStep("check", name, check)
		if check.Failure == "" && ranNoTests(check) {
			d.add(finding{"check", "warning", name + " seems to run no tests, so any work would pass it", "add tests, or correct orchestrator.verify"})
		}
	}
	limit := d.settings.Orchestrator.TaskTimeout.Std()
	raise := cmp.Or(d.settings.MissingUnits["orchestrator.taskTimeout"], "raise orchestrator.taskTimeout")
	switch {
	case d.timedOut():
		d.add(finding{"time", "failed", fmt.Sprintf("an attempt's %s ran out before the checks had ended", limit), raise})
	case d.Error != nil && !anyFailed(d.found): // another gate than the checks
		d.add(finding{"check", "failed", d.Error.Message, ""})
	case d.total > limit/2:
		d.add(finding{"time", "warning", fmt.Sprintf("all this took %s of an attempt's %s, which leaves an agent little time", formatDuration(d.total), limit), raise})
	}
	return d.found
}

func (d *diagnosis) timedOut() bool { return d.Error != nil && d.Error.Kind == tasks.KindTimeout }

func (d *diagnosis) add(f finding) { d.found = append(d.found, stepFinding{finding: f}) }

func (d *diagnosis) addStep(check, name string, step attempt.Step) {
	d.total += step.Took
	took := formatDuration(step.Took)
	f := stepFinding{finding: finding{check, "ok", name + " took " + took, ""}, Seconds: step.Took.Round(time.Millisecond).Seconds()}
	if step.Failure != "" {
		f.Status, f.Output = "failed", lastLines(step.Output)
		isLast := step.Command == "" || step.Command == d.Checks[len(d.Checks)-1].Command
		switch {
		case d.timedOut() && isLast:
			f.Message = name + " was stopped after " + took
		case step.Command == "": // the set-up, whose failure names its command
			f.Message, f.Remedy = "after "+took+", "+step.Failure, d.remedy(step, "orchestrator.worktreeSetup")
		default:
			f.Message, f.Remedy = name+" "+step.Failure+" after "+took, d.remedy(step, "orchestrator.verify")
		}
	}
	d.found = append(d.found, f)
}

func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(text.StripControls(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

var (
	// missingProgram matches what sh, bash, env and make print.
	missingProgram = text.LazyRegexp(`(?m)(?:sh: (?:(?:line )?\d+: )?|env: ['‘]?|make(?:\[\d+\])?: )([^\s:'’]+)['’]?: (?:(?:command )?not found|No such file or directory)$`)
	missingModule  = text.LazyRegexp(`No module named|Cannot find (module|package)`)
	// noTests and someTests match the summaries of go, cargo, node, jest, vitest, mocha, pytest and unittest.
	noTests   = text.LazyRegexp(`(?m)\[no test files\]|\[no tests to run\]|^running 0 tests|[#ℹ] tests 0$|No test(s| files) found|\b0 passing|no tests ran|^Ran 0 tests|^No projects matched|^None of the selected packages`)
	someTests = text.LazyRegexp(`(?m)^ok\s[^[\n]*$|[#ℹ] tests [1-9]|\b[1-9]\d* pass(ed|ing)|^Ran [1-9]`)
)

func ranNoTests(check attempt.Step) bool {
	output := text.StripControls(check.Output)
	return !check.Truncated && noTests().MatchString(output) && !someTests().MatchString(output)
}

// remedy is for a failed step, whose commands are in the setting key.
func (d *diagnosis) remedy(step attempt.Step, key string) string {
	const install = "add the command that installs the project's dependencies to orchestrator.worktreeSetup"
	output := text.StripControls(step.Output)
	program := missingProgram().FindStringSubmatch(output)
	variable := slices.IndexFunc(d.withheld, func(name string) bool { return strings.Contains(output, name) })
	switch {
	case step.Refusal != "":
		return step.Refusal
	case slices.ContainsFunc(step.Needed, isInstalled), program != nil && d.inRoot("node_modules/.bin/"+program[1], ".venv/bin/"+program[1]) != "":
		return "a checkout lacks what you have installed in the project; " + install
	case len(step.Needed) > 0:
		return "only your own folder has " + step.Needed[0] + "; commit it, or " + copyAdvice(step.Needed[0])
	case program != nil:
		if file, err := exec.LookPath(program[1]); err == nil {
			return "the sandbox cannot run " + file + "; add the folder that it is installed in to sandbox.read"
		}
		return "there is no program " + program[1] + " on PATH; install it, or correct " + key
	case missingModule().MatchString(output):
		return "a module is missing; " + install
	case variable >= 0:
		return "commands do not get " + d.withheld[variable] + ", which looks secret; name it in orchestrator.passEnv"
	case ranNoTests(step):
		return "it found no tests; add some, or correct " + key
	}
	remedy := "it fails before an agent has changed anything; mend it on " + d.base.Name + ", or correct " + key
	if dotenv := d.inRoot(".env", ".env.local", ".env.test"); dotenv != "" && !strings.Contains(strings.Join(d.settings.Orchestrator.WorktreeSetup, " "), dotenv) {
		return remedy + ". If it needs your " + dotenv + ", " + copyAdvice(dotenv)
	} else if len(d.uncommitted) > 0 {
		return remedy + ". A checkout lacks your uncommitted changes to " + text.Head(strings.Join(d.uncommitted, ", "), 200)
	}
	return remedy
}

func isInstalled(name string) bool {
	return strings.Contains(name, "node_modules/") || strings.Contains(name, "venv/")
}

func copyAdvice(name string) string {
	return fmt.Sprintf("add `cp -R \"$CLAUDE_FLOW_ROOT/%s\" %s` to orchestrator.worktreeSetup", name, filepath.Dir(name))
}

// inRoot returns the first of some files that the user's folder has, or "".
func (d *diagnosis) inRoot(names ...string) string {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(d.root, name)); err == nil && !info.IsDir() {
			return name
		}
	}
	return ""
}
