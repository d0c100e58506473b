// Package codex is the driver for Codex. It starts `codex app-server`, and speaks JSON-RPC to it on its standard streams.
//
// Start at Driver.Run, and then session.run.
package codex

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	vendorVariables = []string{"CODEX_*", "OPENAI_*"}
	// parentSession is what a daemon inherits when Codex started it. An agent must not join that session.
	parentSession = []string{"CODEX_SANDBOX*", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"}
)

// Driver runs Codex.
type Driver struct {
	config.Runtime
	Environ []string // the daemon's own, with the vendor's credentials
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	inbox := newInbox()
	defer inbox.close()
	if job.Listen != nil {
		job.Listen(inbox.deliver)
	}
	env := d.Environment(job)
	home := driver.StateFolder(ctx, codexHome(env))
	flags := parseFlags(d.Command, d.Args)
	profile, err := readProfile(home, codexHome(env), flags.profile)
	if err == nil {
		env, err = bypassProxy(ctx, job.URL, env)
	}
	if err != nil {
		return agents.Result{Metered: true}, err
	}

	// A profile is below every setting that is given as an argument.
	command := proc.Command{Path: d.Command, Args: slices.Concat(flags.launcher, asArguments(profile.serverSettings()), flags.passed), Dir: job.Dir, Env: env}
	key := apiKey(ctx, command)
	settings := jobSettings(job, key != "")
	command.Args = slices.Concat(command.Args, asArguments(settings), []string{"app-server"})
	command.Env = append(command.Env, tokenVariable+"="+job.Token, "NO_COLOR=1")

	s := newSession(job, home, inbox, timeZone(env))
	s.server = startServer(ctx, job, command)
	err = s.run(ctx, setup{flags: flags, profile: profile.without(slices.Concat(flags.settings, settings)), apiKey: key})
	exit, exitErr := s.stop(ctx)

	result := agents.Result{Text: s.answer, StatusCode: exit.StatusCode}
	result.Usage, result.Metered = s.meter.final()
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, errExited):
		err = cmp.Or(exitErr, errors.New("the codex program gave no result, and "+exit.ExitSummary()))
	case err == nil:
		result.StatusCode = 0 // even if it had to be signalled afterwards
	}
	return result, err
}

// Interactive returns the command that opens a conversation on a terminal.
func (d Driver) Interactive(r driver.Resume) []string {
	command := slices.Concat([]string{d.Command}, d.Args, []string{"resume", threadID(r.Conversation)})
	if r.Moved {
		command = append(command, "--cd=.")
	}
	if r.Sandboxed { // neither its own sandbox nor its background server can start there
		command = append(command, "--sandbox=danger-full-access", "--no-daemon")
	}
	return command
}

// Environment returns the job's variables, and those of the vendor.
func (d Driver) Environment(job agents.Job) []string {
	return driver.VendorEnv(job, d.Environ, vendorVariables, parentSession)
}

func timeZone(env []string) *time.Location {
	if slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, "TZ=") }) {
		if zone, err := time.LoadLocation(strings.TrimPrefix(text.Getenv(env, "TZ"), ":")); err == nil {
			return zone
		}
	}
	return time.Local
}
