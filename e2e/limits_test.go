package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// memoryCap is more than the daemon may ever take, whatever it is sent.
const memoryCap = 1 << 30

// startWithMemoryCap starts a daemon that the kernel ends if it asks for more than memoryCap. It is built without the race detector, which needs far more.
func startWithMemoryCap(t *testing.T) (*project, *mcp.Client) {
	t.Helper()
	p := newProject(t, defaultGC)
	testkit.Need(t, p.run(p.command("sh", "-c", "prlimit --version")).status == 0, "Linux, with prlimit")
	_, client := p.startInForeground(plainBinary, "prlimit", "--data="+strconv.Itoa(memoryCap))
	return p, client
}

// post sends a body to /rpc as it is, and returns the answer.
func (p *project) post(body string) string {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodPost, p.daemonFile().Text("url")+"/rpc", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+p.daemonFile().Text("token"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func request(method, params string) string {
	return testkit.Request(1, method, json.RawMessage(params))
}

func jsonArray(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestEveryLimitIsRefusedByNameUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	p, client := startWithMemoryCap(t)
	huge, err := os.Create(filepath.Join(p.dir, "huge.json"))
	testkit.OK(t, errors.Join(err, huge.Truncate(1<<30+1), huge.Close()))
	bomb := "name: b\nv0: &v0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("v%d: &v%[1]d %s\n", i, jsonArray(fmt.Sprint("*v", i-1), 10))
	}
	testkit.Write(t, p.dir, "bomb.yaml", bomb)
	testkit.Write(t, p.dir, "wide.yaml", "name: w\nvariables:\n  a: &a "+strings.Repeat("x", 1<<20)+"\n  b: "+jsonArray("*a", 100_000)+"\ntasks: [{id: a, command: 'true'}]\n")
	testkit.Write(t, p.dir, "dense.yaml", "name: d\nv: "+jsonArray("0", 7_000_000))
	testkit.Write(t, p.dir, "deep.yaml", "name: d\nv: "+strings.Repeat("[", 200_000)+strings.Repeat("]", 200_000))
	testkit.Write(t, p.dir, "full.yaml", "name: f\nv: "+jsonArray("0", 299_000))
	var steps []string
	for i := range 10_001 {
		steps = append(steps, fmt.Sprintf(`{"id":"s%d","command":"true"}`, i))
	}
	for _, c := range []struct{ body, refusal string }{
		{request("memory/store", `{"content":"`+strings.Repeat("x", 16<<20)+`"}`), "limit of 16 MiB"},
		{request("memory/store", `{"context":`+strings.Repeat("[", 1<<20)+`}`), "limit of 64"},
		{request("memory/store", `{"content":"c","context":{"a":`+jsonArray("{}", 5_000_000)+`}}`), "limit is 1000000"},
		{jsonArray(request("system/health", `{}`), 101), "limit of 100"},
		{request("memory/store", `{"content":"`+strings.Repeat("x", 1<<20+1)+`"}`), "1 MiB"},
		{request("memory/import", `{"filePath":"huge.json"}`), "1 GiB"},
		{request("workflow/execute", `{"workflow":{"name":"w","tasks":[`+strings.Join(steps, ",")+`]}}`), "10000"},
		{request("workflow/execute", `{"workflow":{"name":"w","variables":{"v":`+jsonArray("0", 10_001)+`},"tasks":[{"id":"a","forEach":"${v}","command":"true"}]}}`), "10000"},
		{request("workflow/execute", `{"filePath":"bomb.yaml"}`), "aliases expand"},
		{request("workflow/execute", `{"filePath":"wide.yaml"}`), "aliases expand"},
		{request("workflow/execute", `{"filePath":"dense.yaml"}`), "limit"},
		{request("workflow/execute", `{"filePath":"full.yaml"}`), "tasks"},
		{request("workflow/execute", `{"filePath":"deep.yaml"}`), "limit"},
	} {
		answer := p.post(c.body)
		if !strings.Contains(strings.ReplaceAll(answer, "10,000", "10000"), c.refusal) {
			t.Errorf("%.120s got %.400s", c.body, answer)
		}
	}
	health, err := tryCall(t, client, "system/health", `{"deep":true}`)
	testkit.OK(t, err)
	testkit.Equal(t, health.Text("status"), "healthy")
}

func TestManyLargeMessagesAndRecordsFitUnderTheCap(t *testing.T) {
	p, client := startWithMemoryCap(t)
	p.call("agents/spawn", `{"type":"t","name":"away","runtime":"external"}`)
	dense := request("memory/store", `{"content":"c","context":{"a":`+jsonArray(`{"k":"`+strings.Repeat("x", 20)+`"}`, 490_000)+`}}`)
	long := request("tasks/create", `{"type":"t","description":"`+strings.Repeat("x", 15<<20)+`"}`)
	var senders sync.WaitGroup
	for range 12 {
		senders.Go(func() { testkit.Has(t, p.post(dense), "1 MiB") })
		senders.Go(func() { testkit.Has(t, p.post(long), "taskId") })
	}
	senders.Wait()

	tasks, err := tryCall(t, client, "tasks/list", `{"limit":1000}`)
	testkit.OK(t, err)
	testkit.Equal(t, tasks.Text("count"), "12")
	answers := p.post(jsonArray(request("tasks/status", `{"taskId":"`+tasks.Text("tasks.0.id")+`"}`), 100))
	testkit.Equal(t, strings.Count(answers, "past the limit of 64 MiB"), 95)
}

func TestATaskThatPrintsAGigabyteOfNoiseKeepsBothEnds(t *testing.T) {
	t.Parallel()
	p, _ := startWithMemoryCap(t)
	task := p.wait(p.create("d", `,"command":"echo first; head -c 1200000000 /dev/zero; head -c 20000000 /dev/urandom; head -c 20000000 /dev/urandom >&2; echo; echo last","verify":["head -c 50000000 /dev/urandom"]`))
	testkit.Equal(t, task.Text("status")+task.Text("verified")+task.Text("checks.0.result.truncated"), "completedtruetrue")
	testkit.Has(t, task.Text("output.text"), "first\n", "bytes left out", "\nlast\n")
	var kept int64
	testkit.OK(t, filepath.Walk(filepath.Join(p.dir, ".claude-flow/state/logs"), func(_ string, info fs.FileInfo, err error) error {
		kept += info.Size()
		return err
	}))
	if kept < 16<<20 || kept > 18<<20 {
		t.Errorf("the log has %d bytes", kept)
	}
	testkit.Has(t, p.call("tasks/logs", `{"taskId":%s}`, task.Text("id")).Text("text"), "first\n")
}
