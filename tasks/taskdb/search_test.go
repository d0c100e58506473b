package taskdb_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func TestTasksAreFoundByWordsOutcomeAndDate(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		add := func(task tasks.Task, through ...tasks.Status) *taskdb.Row {
			return insert(t, tx, taskdb.Row{Task: task}, through...)
		}
		completed, failed := endingIn(tasks.Completed), endingIn(tasks.Failed)
		old := add(tasks.Task{Name: "landed", Description: `Über 100% of "C:\dir"`, Verified: true, Changes: &tasks.Changes{Merged: true}}, completed...)
		old.CompletedAt = tx.Now.Add(-48 * time.Hour)
		testkit.OK(t, taskdb.Save(tx, old, ""))
		add(tasks.Task{Name: "undone", Changes: &tasks.Changes{Merged: true, Landed: &tasks.Landing{RevertedBy: "c"}}}, completed...)
		add(tasks.Task{Name: "branch", Description: "100 of them", Changes: &tasks.Changes{Branch: "b", Files: []string{"src/Cart.go"}}}, completed...)
		add(tasks.Task{Name: "broken", Error: &tasks.Error{Message: "no such table"}}, failed...)
		add(tasks.Task{Name: "optional", AllowFailure: true}, failed...)
		asking := add(tasks.Task{Name: "asking", Input: []byte(`{"merged":true}`)})
		testkit.OK(t, inbox.Insert(tx, &inbox.Row{Approval: inbox.Approval{TaskID: asking.ID}}))

		yesterday := tx.Now.Add(-24 * time.Hour)
		for filter, want := range map[taskdb.Filter]string{
			{Search: "über 100%"}:               "landed",
			{Search: `"c:\dir"`}:                "landed",
			{Search: "100"}:                     "branch landed",
			{Search: "CART.go"}:                 "branch",
			{Search: "table such"}:              "broken",
			{Search: store.ShortID(asking.ID)}:  "asking",
			{Search: "description"}:             "",
			{Outcome: taskdb.OutcomeVerified}:   "landed",
			{Outcome: taskdb.OutcomeUnverified}: "branch undone",
			{Outcome: taskdb.OutcomeMerged}:     "landed",
			{Outcome: taskdb.OutcomeUnmerged}:   "branch",
			{Outcome: taskdb.OutcomeReverted}:   "undone",
			{Outcome: taskdb.OutcomeFailed}:     "broken",
			{Outcome: taskdb.OutcomeNeedsYou}:   "asking broken branch",
			{Until: yesterday}:                  "landed",

			{Since: yesterday, Status: tasks.Completed}: "branch undone",
		} {
			ids, total, err := taskdb.List(tx, filter)
			testkit.OK(t, err)
			var names []string
			for _, id := range ids {
				names = append(names, must(taskdb.Get(tx, id)).Name)
			}
			testkit.Equal(t, fmt.Sprint(filter, strings.Join(names, " "), total), fmt.Sprint(filter, want, len(strings.Fields(want))))
		}
	})
}

func TestASearchPagesAndCountsAcrossBatches(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		var all []string
		for range 205 {
			all = append(all, insert(t, tx, taskdb.Row{Task: tasks.Task{Name: "same"}}).ID)
		}
		ids, total, err := taskdb.List(tx, taskdb.Filter{Search: "same", Page: store.Page{Limit: 2, Offset: 199}})
		testkit.OK(t, err)
		testkit.Equal(t, fmt.Sprint(total, ids), fmt.Sprint(205, []string{all[5], all[4]}))
	})
}
