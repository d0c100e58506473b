package forge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/forge/forgetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestCheckRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, forgetest.GitHub(t))
	commit := r.branch(t, "work")
	for _, conclusion := range []string{"failure", "success", "cancelled", "skipped", "neutral", "action_required", "", "timed_out"} {
		r.AddCheckRun(commit, forgetest.CheckRun{Name: "is " + conclusion, Conclusion: conclusion})
	}
	for _, run := range []forgetest.CheckRun{
		{Name: "re-run", Conclusion: "failure"}, {Name: "re-run"},
		{Name: "title", Conclusion: "failure", Workflow: 1, Suite: 1}, {Name: "title", Conclusion: "success", Workflow: 1, Suite: 2},
		{Name: "build", Conclusion: "failure", Workflow: 2, Suite: 3}, {Name: "build", Conclusion: "success", Workflow: 3, Suite: 4},
	} {
		r.AddCheckRun(commit, run)
	}
	r.SetStatus(commit, "status", "failure", "")
	before := r.failures(t, commit)
	testkit.Equal(t, names(before), []string{"status", "is failure", "is timed_out", "build"})

	r.AddCheckRun(commit, forgetest.CheckRun{Name: "is failure", Conclusion: "failure"})
	again := r.failures(t, commit)[3]
	testkit.Equal(t, again.Name, before[1].Name)
	testkit.Equal(t, again.ID == before[1].ID, false)
}

func TestTheDetailsOfACheckRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, forgetest.GitHub(t))
	commit := r.branch(t, "work")
	const at, long = "2026-01-02T03:04:05.1234567Z ", 100_000
	log := at + "\x1b[31mFAIL\x1b[0m TestIt\r\n" + at + "##[error]Process completed with exit code 1.\n" + strings.Repeat(at+"Cleaning up\n", 3000)
	r.AddCheckRun(commit, forgetest.CheckRun{
		Name: "short", Conclusion: "failure", Title: "Title", Summary: "Summary", Text: "Text", Log: "\ufeff" + log,
		Annotations: []forge.Comment{{Path: "a.go", Line: 1, Body: "one"}, {Path: "a.go", Line: 2, Body: "two"}, {Path: "b.go", Line: 3, Body: "three"}},
	})
	r.AddCheckRun(commit, forgetest.CheckRun{
		Name: "long", Conclusion: "failure", Title: "Title", Text: strings.Repeat("é", long), Log: strings.Repeat("x", long) + "\n" + log,
		Annotations: slices.Repeat([]forge.Comment{{Path: "a.go", Line: 1, Body: strings.Repeat("y", 5000)}}, 50),
	})
	failures := r.failures(t, commit)
	testkit.Equal(t, failures[0].Details, "Title\n\nSummary\n\nText\n\na.go:1: one\na.go:2: two\nb.go:3: three\n\nFAIL TestIt\n##[error]Process completed with exit code 1.")
	testkit.Has(t, failures[0].URL, "/runs/")
	testkit.Has(t, failures[1].Details, "Title", "a.go:1: y", "FAIL TestIt")
	if size := len(failures[1].Details); size < 8000 || size > 8400 {
		t.Errorf("the details have %d bytes", size)
	}
}

func TestPollingIsConditional(t *testing.T) {
	t.Parallel()
	r := newRig(t, forgetest.GitHub(t))
	pull := r.propose(t, "work")
	r.AddCheckRun(pull.HeadCommit, forgetest.CheckRun{Name: "test", Conclusion: "failure", Log: "It failed."})
	r.RequestChanges(forgetest.Writer, pull.Number, "One.")
	r.RequestChanges(forgetest.Writer, pull.Number, "Two.")
	poll := func() []any {
		return []any{r.get(t, pull.Number), r.failures(t, pull.HeadCommit), r.reviews(t, pull.Number)}
	}
	first := poll()
	counted := r.Requests() - r.NotModified()
	testkit.Equal(t, poll(), first)
	testkit.Equal(t, r.Requests()-r.NotModified(), counted)

	r.RequestChanges(forgetest.Writer, pull.Number, "Three, on a new page.")
	testkit.Equal(t, len(r.reviews(t, pull.Number)), 3)
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	for _, secondary := range []bool{false, true} {
		r := newRig(t, forgetest.GitHub(t))
		until, before := time.Now().Add(time.Hour), r.Requests()
		r.SetLimit(forgetest.Limit{Until: until, Secondary: secondary})
		for range 3 {
			_, err := r.forge.Find(t.Context(), "work")
			limit, ok := errors.AsType[*forge.RateLimitError](err)
			if !ok || errors.Is(err, forge.ErrRefused) || limit.Until.Sub(until).Abs() > testkit.Timeout {
				t.Fatalf("got %v", err)
			}
		}
		testkit.Equal(t, r.Requests(), before+1)
	}
}
