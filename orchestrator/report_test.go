package orchestrator_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestIdleIsAnnouncedOnceAllWorkHasEndedOrWaits(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(asking))
	idle := func() []string { return d.call("events/list", `{"types":["system:idle"]}`).Column("events", "data") }
	testkit.Equal(t, d.call("system/report", `{}`).Text("items"), "[]")
	slow := d.create(`"command":%s`, waitForGate)
	asker := d.createShellTask("ask me", "")
	d.createShellTask("follow", `,"dependencies":[%s]`, asker)
	d.awaitQuestion(asker)
	testkit.Equal(t, d.call("system/report", `{}`).Column("items", "outcome"), []string{"running", "question", "waiting"})
	d.openGate()
	d.wait(slow)
	testkit.Eventually(t, "it is announced", func() bool { return len(idle()) > 0 })
	testkit.Equal(t, idle(), []string{`{"unfinished":2,"approvals":1}`})

	answeredAt := time.Now()
	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite"}`, asker)
	testkit.Eventually(t, "it is announced again", func() bool { return len(idle()) > 1 })
	testkit.Equal(t, idle()[1:], []string{`{"unfinished":0,"approvals":0}`})
	testkit.Equal(t, d.call("system/report", `{}`).Text("totals.outcomes"), `{"completed":3}`)
	testkit.Equal(t, d.call("system/report", `{"since":%s}`, answeredAt).Column("items", "title"), []string{"ask me", "follow"})
}
