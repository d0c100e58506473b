package orchestrator_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

func TestThirtyTwoClientsClaimEachTaskOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs hundreds of tasks")
	}
	t.Parallel()
	const clients, total = 32, 320
	d := open(t, `{"mcp":{"loadBalancer":{"maxRequestsPerSecond":100000}}}`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stalled := time.AfterFunc(testkit.Timeout, func() { t.Error("tasks are no longer being completed"); stop() })
	defer stalled.Stop()
	var done atomic.Int32
	var claims sync.Map
	var working sync.WaitGroup
	for i := range clients {
		agent := d.call("agents/spawn", `{"type":"worker","name":%s,"runtime":"external"}`, fmt.Sprint("w", i)).Text("agentId")
		client, err := mcp.NewClient(d.URL(), "")
		testkit.OK(t, err)
		working.Go(func() {
			defer client.Close()
			for {
				var claim value
				err := client.Call(ctx, "tasks/claim", params(`{"agentId":%s,"wait":"30s"}`, agent), &claim.Raw)
				if id := claim.Text("task.id"); id != "" {
					if _, twice := claims.LoadOrStore(id, agent); twice {
						t.Errorf("%s was claimed twice", id)
					}
					err = client.Call(t.Context(), "tasks/complete", params(`{"taskId":%s,"leaseToken":%s,"text":%s}`, id, claim.Text("leaseToken"), agent), nil)
					stalled.Reset(testkit.Timeout)
					if done.Add(1) == total {
						stop()
					}
				}
				if ctx.Err() != nil {
					return
				} else if err != nil {
					t.Error(err)
					stop()
				}
			}
		})
	}
	for range total {
		d.create(`"runtime":"external"`)
	}
	working.Wait()
	stalled.Stop()
	testkit.Equal(t, d.call("system/status", `{}`).Text("tasks.completed"), fmt.Sprint(total))
	for id, agent := range claims.Range {
		task := d.task(id.(string))
		testkit.Equal(t, append(task.Column("attempts", "agentId"), task.Text("output.text")), []string{agent.(string), agent.(string)})
	}
}

const report = `{"taskId":%s,"leaseToken":%s`

func TestAReportUnderALostLeaseIsRefused(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	d.call("agents/spawn", `{"type":"worker","name":"W","runtime":"external","maxConcurrentTasks":1}`)
	testkit.Equal(t, d.call("tasks/claim", `{"agentId":"W"}`).Text("task"), "")
	id := d.create(`"maxAttempts":1`)
	testkit.Has(t, d.task(id).Text("waitingOn"), "tasks/claim")

	lost := d.call("tasks/claim", `{"agentId":"W","lease":"1ms"}`).Text("leaseToken")
	held := d.call("tasks/claim", `{"agentId":"W","wait":"45s"}`)
	for _, method := range []string{"tasks/progress", "tasks/complete"} {
		testkit.Has(t, d.mustFail("conflict", method, report+`}`, id, lost), "expired")
	}
	other := d.create(`"timeout":"1ms","maxAttempts":1`)
	testkit.Equal(t, d.call("tasks/claim", `{"agentId":"W"}`).Text("task"), "") // it has all that it may
	token := held.Text("leaseToken")
	d.mustFail("conflict", "tasks/complete", report+`}`, other, token)

	testkit.OK(t, d.Close(t.Context()))
	d = reopen(t, d.dir)
	renewed := d.call("tasks/progress", report+`,"progress":0.5,"message":"half"}`, id, token)
	testkit.Equal(t, renewed.Text("task.progress")+renewed.Text("task.message"), "0.5half")
	testkit.Equal(t, renewed.Time(t, "leaseExpiresAt").After(held.Time(t, "leaseExpiresAt")), true)
	task := d.call("tasks/complete", report+`,"data":{"n":1}}`, id, token).At("task")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Equal(t, task.Text("output.data")+task.Text("verified"), `{"n":1}false`)
	d.mustFail("conflict", "tasks/complete", report+`}`, id, token)

	d.call("tasks/claim", `{"agentId":"W"}`)
	testkit.Equal(t, d.wait(other).Text("error.kind"), "timeout")

	id = d.create(`"name":"n"`)
	token = d.call("tasks/claim", `{"agentId":"W"}`).Text("leaseToken")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	d.mustFail("conflict", "tasks/complete", report+`}`, id, token)
}

func TestAnExternalAgentIsNotBelievedEither(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	d.call("agents/spawn", `{"type":"worker","name":"W","runtime":"external"}`)
	id := d.create(`"verify":["cat proof"]`)
	claim := func() value { return d.call("tasks/claim", `{"agentId":"W","wait":"45s"}`) }
	d.call("tasks/complete", report+`,"error":"no luck"}`, id, claim().Text("leaseToken"))
	d.call("tasks/complete", report+`,"text":"done"}`, id, claim().Text("leaseToken"))
	last := claim()
	testkit.Has(t, last.Text("task.checks.0.result.stderr"), "proof")
	testkit.Write(t, d.dir, "proof", "")
	d.call("tasks/complete", report+`,"text":"really"}`, id, last.Text("leaseToken"))
	task := d.wait(id)
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"exit", "verify", ""})
	testkit.Equal(t, task.Text("verified")+task.Text("output.text"), "truereally")
}
