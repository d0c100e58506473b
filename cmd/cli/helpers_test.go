package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// The tests replace os.Stdout and os.Stderr, so none of them is parallel.

const (
	taskID = "task_01J000000000000000007QK2MD"
	runID  = "run_01J000000000000000009WZ3FC"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cli")
	if err == nil {
		err = testkit.Isolate(dir)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// capture returns what f prints.
func capture(t *testing.T, f func()) (stdout, stderr string) {
	t.Helper()
	dir := t.TempDir()
	redirect := func(stream **os.File, name string, into *string) (restore func()) {
		original := *stream
		file, err := os.Create(filepath.Join(dir, name))
		testkit.OK(t, err)
		*stream = file
		return func() {
			*stream = original
			testkit.OK(t, file.Close())
			data, err := os.ReadFile(file.Name())
			testkit.OK(t, err)
			*into = string(data)
		}
	}
	defer redirect(&os.Stdout, "stdout", &stdout)()
	defer redirect(&os.Stderr, "stderr", &stderr)()
	f()
	return stdout, stderr
}

type result struct {
	status         int
	stdout, stderr string
}

// runCLI runs a command line in this process. It must be one that starts no daemon.
func runCLI(t *testing.T, args ...string) (r result) {
	t.Helper()
	a := &app{forceCtx: t.Context()}
	r.stdout, r.stderr = capture(t, func() { r.status = a.execute(t.Context(), args) })
	return r
}

// fakeDaemon answers each method with fixed JSON, and records the params. Any other method is not found.
type fakeDaemon struct {
	t   *testing.T
	url string

	mu     sync.Mutex
	params map[string]string
}

func newFakeDaemon(t *testing.T, results map[string]string) *fakeDaemon {
	d := &fakeDaemon{t: t, params: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Method string
			Params json.RawMessage
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Errorf("%s is not a call: %v", r.URL, err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.params[request.Method] = string(request.Params)
		if answer, ok := results[request.Method]; ok {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, answer)
		} else {
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32004,"message":"there is no such thing"}}`)
		}
	}))
	t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *fakeDaemon) run(args ...string) result {
	d.t.Helper()
	return runCLI(d.t, append([]string{"--url", d.url}, args...)...)
}

// received returns the params of the last call of a method.
func (d *fakeDaemon) received(method string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.params[method]
}

// answers is a caller that gives these JSON results in order.
type answers []string

func (a *answers) Call(_ context.Context, method string, _, result any) error {
	if len(*a) == 0 {
		return fmt.Errorf("unexpected call of %s", method)
	}
	next := (*a)[0]
	*a = (*a)[1:]
	return json.Unmarshal([]byte(next), result)
}

func joinLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }
