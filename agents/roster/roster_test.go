package roster_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func spawn(tx *store.Tx, name, agentType, runID string, options agents.Options) *roster.Row {
	return must(roster.Insert(tx, agents.Spec{Name: name, Type: agentType, Options: options}, runID))
}

func TestDefaultsAndRolePrompts(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		r := spawn(tx, "a", "Researcher", "", agents.Options{})
		testkit.Equal(t, []any{r.MaxConcurrentTasks, r.Priority, r.WorkingDirectory, r.Status}, []any{3, 5, ".", agents.Idle})
		testkit.Has(t, r.SystemPrompt, "You are a researcher")
		testkit.Has(t, spawn(tx, "b", "poet", "", agents.Options{}).SystemPrompt, "whose role is: poet")
		testkit.Equal(t, spawn(tx, "c", "analyst", "", agents.Options{SystemPrompt: "mine"}).SystemPrompt, "mine")
	})
}

func TestANameMeansTheLiveAgentOfTheProjectFirst(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		first, ofRun := spawn(tx, "dev", "t", "", agents.Options{}), spawn(tx, "dev", "t", "run", agents.Options{})
		testkit.Equal(t, must(roster.Get(tx, "dev")).ID, first.ID)
		second := spawn(tx, "dev", "t", "", agents.Options{})
		_, err := roster.Get(tx, "dev")
		testkit.Fails(t, err, "more than one agent is named", first.ID, second.ID)

		testkit.OK(t, roster.Save(tx, second, agents.Terminated, ""))
		testkit.Equal(t, must(roster.Get(tx, "dev")).ID, first.ID)
		testkit.OK(t, roster.Save(tx, first, agents.Terminated, ""))
		testkit.Equal(t, must(roster.Get(tx, "dev")).ID, ofRun.ID)
		testkit.Equal(t, must(roster.Get(tx, store.ShortID(first.ID))).ID, first.ID)
		testkit.Equal(t, must(roster.Counts(tx)), map[agents.Status]int64{agents.Idle: 1, agents.Active: 0, agents.Terminated: 2})
	})
}

func TestEligibleAgents(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		spawn(tx, "coder", "Coder", "", agents.Options{Runtime: "claude", Capabilities: []string{"Go", "sql"}})
		external := spawn(tx, "external", "coder", "", agents.Options{Runtime: agents.External})
		spawn(tx, "own", "tester", "run", agents.Options{})
		terminated := spawn(tx, "terminated", "coder", "", agents.Options{})
		testkit.OK(t, roster.Save(tx, terminated, agents.Terminated, ""))
		for _, c := range []struct {
			lane taskdb.Lane
			want []string
		}{
			{taskdb.Lane{AgentType: "CODER"}, []string{"coder", "external"}},
			{taskdb.Lane{Capabilities: []string{"go", "SQL"}}, []string{"coder"}},
			{taskdb.Lane{Worktree: true}, []string{"coder"}},
			{taskdb.Lane{Runtime: "codex"}, nil},
			{taskdb.Lane{AgentType: "tester"}, nil},
			{taskdb.Lane{RunID: "run"}, []string{"own"}},
			{taskdb.Lane{RunID: "run", Runtime: "claude"}, []string{"coder"}},
			{taskdb.Lane{AgentID: external.ID}, []string{"external"}},
			{taskdb.Lane{AgentID: terminated.ID}, nil},
		} {
			var names []string
			for _, r := range must(roster.Eligible(tx, c.lane, nil)) {
				names = append(names, r.Name)
			}
			testkit.Equal(t, names, c.want)
		}
		testkit.Equal(t, external.Lacks(taskdb.Lane{AgentType: "poet", Capabilities: []string{"go"}}), "the type poet and the capability go")
	})
}

func TestAPauseEndsOnTimeButKeepsItsFailuresUntilLifted(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		pause := roster.Pause{Runtime: "r", Until: tx.Now.Add(time.Minute), Failures: 2}
		testkit.OK(t, pause.Save(tx))
		testkit.Equal(t, must(roster.Pauses(tx))["r"].Active(tx), true)
		tx.Now = pause.Until
		stored := must(roster.Pauses(tx))["r"]
		testkit.Equal(t, stored.Active(tx), false)
		testkit.Equal(t, stored.Failures, 2)
		testkit.OK(t, pause.Delete(tx))
		testkit.Equal(t, len(must(roster.Pauses(tx))), 0)
	})
}

// must returns the result of a call that a test expects to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnAgentThatTheDaemonMadeTakesOnlyWhatItWouldBeMadeFor(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		for name, byDaemon := range map[string]*bool{"custom-AB12CD": nil, "made": new(true), "custom-USERS1": new(false), "of format 1": nil} {
			r := must(roster.Insert(tx, agents.Spec{Type: "custom", Name: name, Options: agents.Options{Runtime: "dear"}}, ""))
			r.ByDaemon = byDaemon
			testkit.OK(t, roster.Save(tx, r, r.Status, ""))
		}
		must(roster.Insert(tx, agents.Spec{Type: "other", Name: "elsewhere", Options: agents.Options{Runtime: "dear"}}, "run"))
		count := func(lane taskdb.Lane, defaultRuntime string) int {
			return len(must(roster.Eligible(tx, lane, func(*store.Tx) string { return defaultRuntime })))
		}
		testkit.Equal(t, [3]int{count(taskdb.Lane{}, "cheap"), count(taskdb.Lane{}, "dear"), count(taskdb.Lane{Runtime: "dear"}, "cheap")}, [3]int{2, 4, 4})
	})
}
