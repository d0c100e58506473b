// Package command is the driver for any program that reads a prompt and prints an answer.
package command

import (
	"context"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
)

// Driver runs any program as an agent: the prompt goes to its stdin, and its stdout is the answer.
type Driver struct{ config.Runtime }

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	result, err := proc.Capture(ctx, proc.Command{
		Path: d.Command, Args: d.Args, Dir: job.Dir,
		Env:   proc.AppendEnv(job.Env, map[string]string{"CLAUDE_FLOW_MODEL": job.Model}),
		Stdin: job.SystemPrompt + "\n\n" + job.Prompt,
	}, driver.MaxAnswer, job.Log)
	if err == nil && result.StatusCode != 0 {
		err = &tasks.Error{Kind: tasks.KindExit, Message: filepath.Base(d.Command) + " " + result.ExitSummary()}
	}
	return agents.Result{Text: result.Stdout, StatusCode: result.StatusCode}, err
}
