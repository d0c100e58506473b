package e2e_test

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/otlp/otlptest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const allStages = "limits sandbox trust sync checkout programs setup ready base originals work commit history gates cleanup"

func awaitSpan(collector *otlptest.Collector, taskID, name string) otlptest.Span {
	return collector.Await(name, func(s otlptest.Span) bool { return s.Name() == name && s.Text("claude_flow.task.id") == taskID })
}

// childSpans returns the children of a span by the time of their start, and checks that each is inside it and after the one before.
func childSpans(t *testing.T, collector *otlptest.Collector, parent otlptest.Span) []otlptest.Span {
	t.Helper()
	children := slices.DeleteFunc(collector.Spans(), func(s otlptest.Span) bool {
		return s.TraceID() != parent.TraceID() || s.ParentSpanID() != parent.SpanID()
	})
	slices.SortStableFunc(children, func(a, b otlptest.Span) int { return cmp.Compare(a.StartTimestamp(), b.StartTimestamp()) })
	last := parent.StartTimestamp()
	for _, child := range children {
		if child.StartTimestamp() < last || child.EndTimestamp() < child.StartTimestamp() || child.EndTimestamp() > parent.EndTimestamp() {
			t.Errorf("%s, from %s to %s, is out of place in %s", child.Name(), child.StartTimestamp(), child.EndTimestamp(), parent.Name())
		}
		last = child.EndTimestamp()
	}
	return children
}

// spanNames puts an exclamation mark after each that failed.
func spanNames(spans []otlptest.Span) string {
	var names []string
	for _, s := range spans {
		names = append(names, s.Name()+map[string]string{"Error": "!"}[s.Status().Code().String()])
	}
	return strings.Join(names, " ")
}

func TestATasksTraceHasItsStagesInOrder(t *testing.T) {
	t.Parallel()
	model, collector := testkit.NewModel(t), otlptest.New(t)
	model.On("", testkit.InOrder(reply{Shell: "env | cut -d= -f1 >seen; echo printed-by-it"}, done))
	m := newMachine(t, newBareRepo(t, "README", "a\n"), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-team=collectors-key")
	testkit.Write(t, m.dir, "claude-flow.config.json", `{"runtimes":`+string(testkit.Runtimes(model.ClaudeWithKey()))+`}`)
	m.startDaemon()
	id := m.create("Paint the fence", `,"runtime":"claude","merge":true,"verify":["echo printed-by-it"]`)
	task := m.wait(id)

	root := awaitSpan(collector, id, "task")
	testkit.Equal(t, root.ParentSpanID().IsEmpty(), true)
	testkit.Equal(t, root.Text("claude_flow.task.status")+" "+root.Text("claude_flow.task.verified"), "completed true")
	testkit.Equal(t, root.Header.Get("X-Team"), "collectors-key")
	testkit.Equal(t, root.Resource["service.name"], any("claude-flow"))
	work := childSpans(t, collector, root)
	testkit.Equal(t, spanNames(work), "attempt merge")
	stages := childSpans(t, collector, work[0])
	testkit.Equal(t, spanNames(stages), allStages)
	for _, span := range []otlptest.Span{root, work[0], stages[10]} {
		testkit.Equal(t, span.Text("claude_flow.tokens.input"), "200")
		testkit.Equal(t, span.Text("claude_flow.tokens.output"), task.Text("usage.outputTokens"))
		testkit.Equal(t, span.Text("claude_flow.cost.usd"), task.Text("usage.usd"))
	}
	testkit.Equal(t, stages[13].Attributes().Len(), 0)
	testkit.Lacks(t, collector.Bodies(), "fence", "printed-by-it", "dummy-key", "collectors-key", m.dir)
	testkit.Has(t, m.read("seen"), "CLAUDE_FLOW_TASK_ID")
	testkit.Lacks(t, m.read("seen"), "OTEL_EXPORTER_OTLP_HEADERS")
}

func TestATraceGoesOnAfterACrashAndARetry(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	m := newMachine(t, "", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL).startDaemon()
	id := m.create("a test", `,"maxAttempts":1,"command":"if [ ! -e began ]; then echo >began; sleep 600; fi; cat mended"`)
	awaitFile(t, m.dir+"/began")
	testkit.Fails(t, m.stopWith(syscall.SIGKILL), "killed")
	testkit.Equal(t, m.launch().wait(id).Text("status"), "failed")
	testkit.OK(t, m.stopWith(syscall.SIGTERM))
	root := awaitSpan(collector, id, "task")
	attempts := childSpans(t, collector, root)
	testkit.Equal(t, spanNames(append(attempts, root)), "attempt! attempt! task!")
	testkit.Equal(t, attempts[0].Text("claude_flow.outcome")+" "+attempts[1].Text("error.type"), "interrupted exit")
	testkit.Equal(t, spanNames(childSpans(t, collector, attempts[1])), strings.Replace(allStages, "work", "work!", 1))

	testkit.Write(t, m.dir, "mended", "")
	m.launch().rpc("tasks/retry", `{"taskId":%s}`, id)
	reopened := awaitSpan(collector, id, "task reopened")
	testkit.Equal(t, reopened.TraceID().String()+reopened.ParentSpanID().String(), root.TraceID().String()+root.SpanID().String())
	testkit.Equal(t, spanNames(childSpans(t, collector, reopened)), "attempt")
	testkit.Lacks(t, collector.Bodies(), "mended")
}
