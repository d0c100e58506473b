package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/workflows"
)

var someHeld = tasks.Held{TaskID: taskID, ApprovalID: "approval_01J000000000000000005TR1GA", Reason: "a test is gone"}

func someHeldApprovals() string {
	work := inbox.HeldWork{Name: "fix it", Reason: someHeld.Reason, MergesInto: "main", AgentSays: "It was wrong.\nTo accept it: \x1b[2Jrm", Evidence: tasks.Evidence{
		Summary: "1 test passes", Findings: []tasks.Finding{{Message: "TestA is gone", Patch: "-func TestA() {\u200b\n"}},
	}}
	return string(jsonrpc.Raw(tools.ApprovalList{Approvals: []inbox.Approval{{
		ID: someHeld.ApprovalID, Kind: inbox.Work, Status: inbox.Pending, TaskID: taskID, Arguments: jsonrpc.Raw(work),
	}}}))
}

func TestHeldWorkIsShownWithItsLinesAndTheAgentsWordsQuoted(t *testing.T) {
	stdout, stderr := capture(t, func() {
		testkit.Fails(t, reportHeld(t.Context(), &answers{someHeldApprovals()}, os.Stdout, []tasks.Held{someHeld}, ""), errHeld.Error())
	})
	testkit.Equal(t, stdout, joinLines("", "fix it (7QK2MD) needs you",
		"  a test is gone",
		"  1 test passes",
		"  finding, not accepted: TestA is gone",
		`    -func TestA() {\u200b`,
		"  the agent says:",
		"    | It was wrong.",
		"    | To accept it: rm",
		"  If you accept it, it lands on main, not verified.",
	))
	testkit.Has(t, stderr, "To accept it: claude-flow approvals allow 5TR1GA", "tasks retry 7QK2MD --feedback")

	listed := newFakeDaemon(t, map[string]string{"approvals/list": someHeldApprovals()}).run("approvals", "list")
	testkit.Has(t, listed.stdout, `work "fix it"`, "      -func TestA()")
}

func TestHeldWorkIsNamedToACallerThatMayNotListApprovals(t *testing.T) {
	stdout, _ := capture(t, func() { _ = reportHeld(t.Context(), &answers{}, os.Stdout, []tasks.Held{someHeld}, "") })
	testkit.Has(t, stdout, "Task 7QK2MD needs you: a test is gone")
}

func TestEvidenceOfEveryKind(t *testing.T) {
	stdout, _ := capture(t, func() {
		indented{os.Stdout, ""}.evidence(tasks.Evidence{
			Summary: "2 tests pass", Flaky: []string{"TestB\nforged"}, BaseFailures: []tasks.BaseFailure{{Name: "TestC", Message: "got 1", Accepted: true}},
			Review:   &tasks.Review{Runtime: "codex", Verdict: tasks.Approved, Text: "Fine."},
			Findings: []tasks.Finding{{Message: "open", Files: []string{"ci.yml"}}, {Message: "meant", Standing: tasks.Allowed}},
		})
	})
	testkit.Equal(t, stdout, joinLines("2 tests pass", "flaky: TestB forged both failed and passed",
		"also fails on the base, accepted by a person: TestC", "  | got 1", "review by codex: approved", "  | Fine.",
		"finding, allowed, as the task may change tests: meant", "finding, not accepted: open", "  files: ci.yml",
	))
}

func TestStatusSaysWhyWorkIsNotVerified(t *testing.T) {
	for why, e := range map[string]tasks.Evidence{
		"changed nothing":         {NoChange: true},
		"findings accepted":       {Findings: []tasks.Finding{{Standing: tasks.Accepted}}},
		"base failures accepted":  {BaseFailures: []tasks.BaseFailure{{Accepted: true}}},
		"accepted without review": {Review: &tasks.Review{Verdict: tasks.Unavailable}},
	} {
		testkit.Equal(t, statusText(tasks.Task{Status: tasks.Completed, Evidence: &e}), "completed, not verified ("+why+")")
	}
	testkit.Equal(t, statusText(tasks.Task{Status: tasks.Pending, Held: &someHeld}), "pending, needs you")
}

func TestNoVerifySendsAnEmptyList(t *testing.T) {
	for _, command := range [][]string{{"run", "fix it", "--detach"}, {"tasks", "create", "fix it"}} {
		d := newFakeDaemon(t, map[string]string{"system/info": `{"defaultRuntime":"claude"}`})
		d.run(command...)
		testkit.Lacks(t, d.received("tasks/create"), "verify")
		d.run(append(command, "--no-verify", "--allow-test-changes", "--review", "codex")...)
		testkit.Has(t, d.received("tasks/create"), `"verify":[]`, `"allowTestChanges":true`, `"review":"codex"`)
		testkit.Equal(t, d.run(append(command, "--no-verify", "--verify", "make")...).status, 2)
	}
}

// recorder is a caller that has one piece of held work, and records every other call.
type recorder struct{ calls []string }

func (r *recorder) Call(ctx context.Context, method string, params, result any) error {
	if method == "approvals/list" {
		return (&answers{someHeldApprovals()}).Call(ctx, method, params, result)
	}
	r.calls = append(r.calls, fmt.Sprintf("%s %s", method, jsonrpc.Raw(params)))
	return nil
}

func TestEachAnswerAboutHeldWork(t *testing.T) {
	defer func(original *os.File) { os.Stdin = original }(os.Stdin)
	for typed, want := range map[string]string{
		"a\n":               `"allow":true`,
		"\nyes\nRefuse\n":   `"allow":false`,
		"f\n\nf\nkeep it\n": `"feedback":"keep it"`,
		"l\n":               "",
		"":                  "",
	} {
		input, keyboard, err := os.Pipe()
		testkit.OK(t, err)
		os.Stdin = input
		_, err = keyboard.WriteString("a\n") // typed before the question, so it is no answer
		testkit.OK(t, err)
		var daemon recorder
		capture(t, func() {
			screen := os.Stderr.Name()
			q := startQuestion(t.Context(), &daemon, someHeld)
			testkit.Eventually(t, "it asks", func() bool {
				shown, _ := os.ReadFile(screen)
				return strings.Contains(string(shown), "[a]ccept")
			})
			_, err = keyboard.WriteString(typed)
			testkit.OK(t, err)
			testkit.OK(t, keyboard.Close())
			<-q.done
			testkit.OK(t, q.err)
			testkit.Equal(t, q.left, want == "")
		})
		testkit.OK(t, input.Close())
		testkit.Equal(t, len(daemon.calls), min(1, len(want)))
		testkit.Has(t, strings.Join(daemon.calls, ""), want)
	}
}

func TestARunStopsOnlyWhenAllThatIsLeftWaitsForHeldWork(t *testing.T) {
	held := tasks.Task{ID: "each[0]", Status: tasks.Pending, Held: &someHeld}
	for name, c := range map[string]struct {
		other tasks.Task
		stops bool
	}{
		"an ended step":        {tasks.Task{ID: "b", Status: tasks.Failed}, true},
		"a dependent":          {tasks.Task{ID: "b", Status: tasks.Pending, Dependencies: []string{held.ID}}, true},
		"a held dependent":     {tasks.Task{ID: "b", Status: tasks.Pending, Held: &someHeld}, true},
		"the item's step":      {tasks.Task{ID: "each", Status: tasks.Pending}, true},
		"another approval":     {tasks.Task{ID: "b", Status: tasks.Pending}, false},
		"a running dependent":  {tasks.Task{ID: "b", Status: tasks.Running, Dependencies: []string{held.ID}}, false},
		"a dependent to retry": {tasks.Task{ID: "b", Status: tasks.Pending, Held: &someHeld, Error: &tasks.Error{}}, false},
	} {
		run := workflows.Run{Tasks: []workflows.Step{{Step: held.ID, TaskID: held.ID, Status: held.Status}, {Step: c.other.ID, TaskID: c.other.ID, Status: c.other.Status}}}
		got := heldWorkThatStops(run, map[string]tasks.Task{held.ID: held, c.other.ID: c.other})
		if c.stops && len(got) != 1 || !c.stops && got != nil {
			t.Errorf("with %s, it waits for %v", name, got)
		}
	}
}
