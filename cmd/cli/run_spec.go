package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const teamInstructions = `

Split this goal among %d implementers, or fewer if it will not divide that far. Create a task for each with tasksCreate, giving it a description that stands alone and files of its own where you can. Then call tasksWait on each until it is done.`

// spec builds a task from a prompt and the flags.
func (o runOptions) spec(prompt string) (spec tasks.Spec, err error) {
	spec = tasks.Spec{Type: "implement", Description: prompt, Options: tasks.Options{
		// The capability keeps the task away from agents that someone set up with another folder or role.
		AssignToAgentType: "implementer", Capabilities: []string{"claude-flow run"},
		Verify: o.verify, Workspace: o.workspace, Base: o.base, AllowTestChanges: o.allowTestChanges, Review: o.review, PR: o.pr,
	}}
	if o.workspace != "" && o.workspace != "shared" && o.workspace != "worktree" {
		return spec, usagef("--workspace must be shared or worktree, not %q", o.workspace)
	}
	if err := applyNoVerify(&spec.Verify, o.noVerify); err != nil {
		return spec, usageError{err}
	}
	if o.merge {
		spec.Merge = new(true)
	}
	if o.team > 0 {
		spec.Type, spec.AssignToAgentType, spec.Name = "coordinate", "coordinator", text.FirstLine(prompt, 60)
		spec.Description += fmt.Sprintf(teamInstructions, o.team)
	}
	if spec.Tries, err = parseTries(o.tries); err != nil {
		return spec, err
	}
	spec.Budget, err = parseBudget(o.budget)
	return spec, err
}

func addNoVerifyFlag(command *cobra.Command, noVerify *bool) {
	command.Flags().BoolVar(noVerify, "no-verify", false, "run no checks, not even those in the settings; --merge needs this if there are none")
}

func addPRFlag(command *cobra.Command) {
	command.Flags().Bool("pr", false, "land the work by a pull request; --pr=false overrides orchestrator.pr")
}

// givenPR returns nil unless --pr was given, so that the settings decide.
func givenPR(command *cobra.Command) *bool {
	if pr, _ := command.Flags().GetBool("pr"); command.Flags().Changed("pr") {
		return &pr
	}
	return nil
}

// applyNoVerify sends an empty list of checks. A task with no list at all gets those in the settings.
func applyNoVerify(checks *[]string, noVerify bool) error {
	if noVerify && len(*checks) > 0 {
		return errors.New("--no-verify cannot go with --verify")
	} else if noVerify {
		*checks = []string{}
	}
	return nil
}

func parseBudget(s string) (limit tasks.Budget, err error) {
	if s == "" {
		return limit, nil
	} else if count, isTokens := strings.CutSuffix(strings.ToLower(s), "tokens"); isTokens {
		limit.Tokens, err = strconv.ParseInt(strings.TrimSpace(count), 10, 64)
	} else {
		limit.USD, err = strconv.ParseFloat(strings.Trim(s, "$ "), 64)
	}
	if valid := limit.Tokens > 0 || limit.USD > 0 && !math.IsInf(limit.USD, 0); err != nil || !valid {
		return limit, usagef(`--budget must be dollars such as 2.50, or a count such as "500000 tokens", not %q`, s)
	}
	return limit, nil
}

// hasPromptFlags reports whether any flag is set that applies only to a prompt.
func (o runOptions) hasPromptFlags() bool {
	return len(o.verify) > 0 || o.workspace+o.base+o.budget+o.review+o.tries != "" || o.merge || o.pr != nil || o.noVerify || o.allowTestChanges || o.team > 0
}
