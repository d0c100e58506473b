package orchestrator_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestAnAgentIsToldItsRoleItsInputsAndWhatFailed(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"script":{"kind":"command","command":"./agent","model":"small"}},"orchestrator":{"verify":["echo still red; test -e prompt.2"]}}`)
	testkit.Write(t, d.dir, "agent", "#!/bin/sh\nn=1; [ -e prompt.1 ] && n=2\ncat > prompt.$n; echo \"done with $CLAUDE_FLOW_MODEL\"")
	d.call("agents/spawn", `{"type":"researcher","name":"Ada","runtime":"script"}`)
	earlier := d.create(`"command":"echo forty-two","name":"count"`)
	task := d.wait(d.create(`"assignToAgent":"Ada","input":{"topic":"bees"},"dependencies":[%s]`, earlier))

	testkit.Has(t, d.read("prompt.1"), "You are a researcher", "a test", `{"topic":"bees"}`, `"count"`, "forty-two")
	testkit.Lacks(t, d.read("prompt.1"), "\nstill red")
	testkit.Has(t, d.read("prompt.2"), "Attempt 1 did not finish", "\nstill red")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Equal(t, task.Text("verified")+" "+task.Text("output.text"), "true done with small\n")
	testkit.Equal(t, d.call("agents/info", `{"agentId":"Ada"}`).Text("agent.status"), "idle")
}

func TestTasksGoToAgentsThatFit(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(func(_ context.Context, job agents.Job) (agents.Result, error) {
		return agents.Result{Text: job.SystemPrompt, Usage: tasks.Usage{InputTokens: 10, USD: 0.25}}, nil
	}))
	d.call("agents/spawn", `{"type":"analyst","name":"a","systemPrompt":"A","capabilities":["sql"]}`)
	d.call("agents/spawn", `{"type":"coder","name":"b","systemPrompt":"B","capabilities":["go","sql"]}`)
	for fields, want := range map[string]string{
		`"assignToAgentType":"analyst"`: "A", `"capabilities":["sql","go"]`: "B", `"assignToAgent":"b"`: "B",
		`"assignToAgentType":"poet"`: "You are a software agent whose role is: poet.",
	} {
		testkit.Equal(t, d.wait(d.create(fields)).Text("output.text"), want)
	}
	testkit.Has(t, d.mustFail("invalid", "tasks/create", `{"type":"t","description":"d","assignToAgent":"a","capabilities":["go"]}`), "the capability go")
	testkit.Equal(t, d.call("agents/list", `{}`).Column("agents", "type"), []string{"analyst", "coder", "poet"})
	testkit.Equal(t, d.call("agents/info", `{"agentId":"b"}`).Text("agent.usage.usd"), "0.5")
	testkit.Equal(t, d.call("system/status", `{}`).Text("usage"), `{"inputTokens":40,"usd":1}`)
	testkit.Equal(t, d.call("system/metrics", `{}`).Text("metrics.assignments"), `{"round-robin":4}`)

	d.call("agents/spawn", `{"type":"analyst","name":"a"}`)
	d.mustFail("conflict", "agents/info", `{"agentId":"a"}`)
}

func TestLimitsOfAgentsAndRuntimes(t *testing.T) {
	t.Parallel()
	d := open(t, string(params(`{"runtimes":{"r":{"kind":"command","command":"sh","args":["-c",%s],"maxConcurrent":3}}}`, waitForGate)))
	d.call("agents/spawn", `{"type":"t","name":"one","runtime":"r","maxConcurrentTasks":1}`)
	d.call("agents/spawn", `{"type":"t","name":"many","runtime":"r","maxConcurrentTasks":9}`)
	var ids []string
	for _, agent := range []string{"one", "one", "many", "many", "many"} {
		ids = append(ids, d.create(`"assignToAgent":%s`, agent))
	}
	d.wait(d.create(`"command":"true"`)) // it came last, and was not held up
	for i, want := range []string{"running", "queued", "running", "running", "queued"} {
		testkit.Equal(t, d.task(ids[i]).Text("status"), want)
	}
	testkit.Has(t, d.task(ids[1]).Text("waitingOn"), "limit")
	d.openGate()
	for _, id := range ids {
		testkit.Equal(t, d.wait(id).Text("status"), "completed")
	}
}

func TestTerminatingAnAgent(t *testing.T) {
	t.Parallel()
	d := open(t, string(params(`{"runtimes":{"r":{"kind":"command","command":"sh","args":["-c",%s]}}}`, waitForGate)))
	ids := map[string]string{}
	for _, name := range []string{"gently", "at once", "heir"} {
		d.call("agents/spawn", `{"type":"t","name":%s,"runtime":"r"}`, name)
		ids[name] = d.create(`"assignToAgent":%s`, name)
		d.awaitStatus(ids[name], "running")
	}
	d.call("agents/terminate", `{"agentId":"gently"}`)
	d.call("agents/terminate", `{"agentId":"at once","graceful":false}`)
	d.awaitStatus(ids["at once"], "queued")
	testkit.Has(t, d.task(ids["at once"]).Text("waitingOn"), "terminated", "tasks/assign")
	d.mustFail("conflict", "tasks/assign", `{"taskId":%s,"agentId":"gently"}`, ids["at once"])
	d.call("tasks/assign", `{"taskId":%s,"agentId":"heir"}`, ids["at once"])
	d.openGate()
	testkit.Equal(t, d.wait(ids["gently"]).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.wait(ids["at once"]).Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Equal(t, d.call("agents/list", `{}`).Column("agents", "name"), []string{"heir"})
}

func TestARuntimesFailures(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(func(_ context.Context, job agents.Job) (agents.Result, error) {
		switch {
		case strings.Contains(job.Prompt, "try harder"):
			return agents.Result{}, nil
		case job.Model == "panic":
			panic("boom")
		case job.Model == "auth":
			return agents.Result{}, fmt.Errorf("wrapped: %w", &tasks.Error{Kind: tasks.KindAuth, Message: "sign in"})
		}
		return agents.Result{StatusCode: 2}, nil
	}))
	for model, want := range map[string][]string{"panic": {"runtime", "runtime", "runtime"}, "auth": {"auth"}, "status": {"exit", "exit", "exit"}} {
		id := d.create(`"model":%s`, model)
		testkit.Equal(t, d.wait(id).Column("attempts", "error.kind"), want)
		d.call("tasks/retry", `{"taskId":%s,"feedback":"try harder"}`, id)
		testkit.Equal(t, d.wait(id).Text("status"), "completed")
	}
}

func TestAnEmbeddersTool(t *testing.T) {
	t.Parallel()
	type in struct {
		Fail bool `json:"fail,omitempty"`
	}
	type out struct {
		Names []string `json:"names"`
	}
	tool := orchestrator.NewTool("own/list", "List.", func(_ context.Context, in in) (out, error) {
		if in.Fail {
			return out{}, &mcp.Error{Kind: "not_found", Message: "none such"}
		}
		return out{}, nil
	})
	d := open(t, `{}`, func(o *orchestrator.Options) { o.Tools = []orchestrator.Tool{tool} })
	testkit.Lacks(t, d.call("tools/call", `{"name":"ownList"}`).Text("structuredContent"), "null") // which its schema would not allow
	testkit.Equal(t, d.mustFail("not_found", "own/list", `{"fail":true}`), "none such")
	d.mustFail("invalid", "own/list", `{"fail":1}`)
}

func TestAWaitingTaskGetsAnAgentOnceThereIsARuntime(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	id := d.create(`"env":{"A":"task"}`)
	testkit.Has(t, d.task(id).Text("waitingOn"), "no agent CLI")
	const runtimes = `"runtimes":{"r":{"kind":"command","command":"sh","args":["-c","echo $A $B"],"env":{"A":"runtime","B":"runtime"}}}`
	d.reload(`{` + runtimes + `}`)
	testkit.Has(t, d.task(id).Text("waitingOn"), "the runtime r", "orchestrator.defaultRuntime")
	d.reload(`{` + runtimes + `,"orchestrator":{"defaultRuntime":"r"}}`)
	testkit.Equal(t, d.wait(id).Text("output.text"), "task runtime\n")
}

func TestAnInterruptionDoesNotHideTheCheckThatFailed(t *testing.T) {
	t.Parallel()
	second := make(chan struct{})
	runtime := withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		if job.Attempt == 2 {
			close(second)
			<-ctx.Done()
		}
		return agents.Result{Text: job.Prompt}, nil
	})
	d := open(t, `{"orchestrator":{"shutdownTimeout":1}}`, runtime)
	id := d.create(`"verify":["seq 41 42; false"],"maxAttempts":2`)
	<-second
	testkit.OK(t, d.Close(t.Context()))
	testkit.Has(t, reopen(t, d.dir, runtime).wait(id).Text("output.text"), "the daemon was stopped", "41\n42")
}

func TestAnAgentThatWasMadeForOneRuntimeOrTypeTakesNoOtherWork(t *testing.T) {
	t.Parallel()
	const settings = `{"runtimes":{"cheap":{"command":"sh","args":["-c","echo cheap; head -c 20"]},"dear":{"command":"echo","args":["dear"]}},"orchestrator":{"defaultRuntime":%s}}`
	d := open(t, string(params(settings, "cheap")))
	testkit.Equal(t, d.wait(d.create(`"runtime":"dear"`)).Text("output.text"), "dear\n")
	testkit.Has(t, d.wait(d.create(`"assignToAgentType":"researcher"`)).Text("output.text"), "You are a researcher")
	for range 4 {
		testkit.Equal(t, d.wait(d.create(`"name":"n"`)).Text("output.text"), "cheap\nYou are a software a")
	}
	d.reload(string(params(settings, "dear")))
	for range 2 {
		testkit.Equal(t, d.wait(d.create(`"name":"n"`)).Text("output.text"), "dear\n")
	}
	testkit.Equal(t, d.call("agents/list", `{}`).Text("total"), "3")
}
