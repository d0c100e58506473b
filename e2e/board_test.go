package e2e_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// projectWithQueuedTasks returns a project with the given number of tasks waiting for an external agent, and a function that adds one.
func projectWithQueuedTasks(t testing.TB, tasks int) (p *project, add func(name string)) {
	t.Helper()
	p = newProject(t, "CLAUDE_FLOW_MCP_LOAD_BALANCER_ENABLED=false")
	p.call("agents/spawn", `{"type":"t","name":"away","runtime":"external"}`)
	client, err := mcp.NewClient(p.daemonFile().Text("url"), p.daemonFile().Text("token"))
	testkit.OK(t, err)
	t.Cleanup(client.Close)
	add = func(name string) {
		if err := client.Call(t.Context(), "tasks/create", testkit.JSON(`{"type":"t","description":%s}`, name), nil); err != nil {
			t.Error(err)
		}
	}
	var callers sync.WaitGroup
	for caller := range 20 {
		callers.Go(func() {
			for i := caller; i < tasks; i += 20 {
				add(fmt.Sprint("task number ", i))
			}
		})
	}
	callers.Wait()
	return p, add
}

func TestTheBoardHoldsOnePageAndKeepsTheFocus(t *testing.T) {
	t.Parallel()
	p, add := projectWithQueuedTasks(t, 200)
	b := p.openDashboard()
	b.visit("tasks", "1–10 of 200")
	b.click("Next page")
	b.awaitText("11–20 of 200")
	add("one more")
	b.awaitText("11–20 of 201")
	testkit.Equal(t, b.eval(`document.querySelectorAll(".card").length + " " + document.activeElement.ariaLabel`), "10 Next page")
}

// BenchmarkBoard has the board open on 10,000 tasks while 100 events come each second. An operation is one such second.
// It reports the longest time between two frames, from a click to the frame after it, and from a new task to its card.
func BenchmarkBoard(t *testing.B) {
	p, add := projectWithQueuedTasks(t, 10_000)
	b := p.openDashboard()
	b.visit("tasks", "of 10,000")
	b.eval(`(() => {
		window.worst = {frame: 0, click: 0, card: 0};
		let last;
		requestAnimationFrame(function frame(now) {
			worst.frame = Math.max(worst.frame, now - (last ?? now));
			last = now;
			const made = /made at (\d+)/.exec(document.querySelector(".card").textContent)?.[1];
			if (made) worst.card = Math.max(worst.card, Date.now() - made);
			requestAnimationFrame(frame);
		});
		addEventListener("click", (e) => requestAnimationFrame(() => worst.click = Math.max(worst.click, performance.now() - e.timeStamp)));
	})()`)
	tick := time.NewTicker(time.Second / 50) // each task is two events
	defer tick.Stop()
	for t.Loop() {
		var adding sync.WaitGroup
		adding.Go(func() {
			for range 50 {
				<-tick.C
				add(fmt.Sprint("made at ", time.Now().UnixMilli()))
			}
		})
		b.do(chromedp.MouseClickXY(5, 400))
		adding.Wait()
	}
	worst := testkit.Parse(b.eval("JSON.stringify(worst)"))
	for _, name := range []string{"frame", "click", "card"} {
		ms, err := strconv.ParseFloat(worst.Text(name), 64)
		testkit.OK(t, err)
		t.ReportMetric(ms, "worst-ms/"+name)
	}
}
