package verify_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

func TestDroppedTestsAreFindingsWithNoResultsOfSingleTests(t *testing.T) {
	root := t.TempDir()
	head := func() string { return strings.TrimSpace(testkit.Git(t, root, "rev-parse", "HEAD")) }
	testkit.Commit(t, root, "spec/cart_spec.rb", "it 'adds' do\nend\nit 'sums' do\nend\n")
	base := head()
	testkit.Commit(t, root, "spec/cart_spec.rb", "xit 'adds' do\nend\n")
	work, p := head(), project.Project{Root: root, State: t.TempDir()}
	repo := checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
	judge := func(tell, allow bool, onBase ...results.Test) verify.Verdict {
		run := &verify.Run{Checks: []verify.CheckRun{verify.NewCheckRun("true", proc.Result{}, onBase)}}
		c := candidate(root, "true")
		c.Task.AllowTestChanges = allow
		c.Comparison = &verify.Comparison{
			Rules: verify.Rules{TellFindings: tell}, Repo: repo, BaseName: "main", Base: base, Commit: work, Work: work, Mask: strings.Clone,
			BaseRun: func(context.Context, bool) (*verify.Run, error) { return run, nil },
			RunOn:   func(context.Context, string) (*verify.Run, error) { return run, nil },
		}
		verdict, err := verify.Judge(t.Context(), c)
		testkit.OK(t, err)
		return verdict
	}

	testkit.Equal(t, judge(true, false).Next, verify.TellAgent)
	held := judge(false, false)
	testkit.Equal(t, held.Next, verify.Hold)
	testkit.Equal(t, held.Failure.Message, "it removes the test \"sums\" in spec/cart_spec.rb; it skips tests with `xit 'adds' do` in spec/cart_spec.rb")
	allowed := judge(false, true)
	testkit.Equal(t, allowed.Failure == nil && verify.Verified(allowed.Checks, allowed.Evidence), true)
	noneLeft := judge(false, true, results.Test{Name: "adds", Status: results.Passed})
	testkit.Equal(t, noneLeft.Next, verify.Hold)
}
