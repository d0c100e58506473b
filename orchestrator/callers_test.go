package orchestrator_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/peer"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// curl runs curl somewhere, and returns what it printed.
type curl func(args ...string) string

func (c curl) send(method, url, token, body string) string {
	return c("-sSk", "-w", " status %{http_code}", "-X", method, url, "-H", "Authorization: Bearer "+token, "--json", body)
}

func (c curl) rpc(url, token, method, format string, args ...any) string {
	return c.send("POST", url+"/rpc", token, request(1, method, params(format, args...)))
}

// curlUnder runs curl in a sandbox that is no attempt's, or as another user.
func curlUnder(t *testing.T, policy *sandbox.Policy, user *syscall.Credential) curl {
	return func(args ...string) string {
		link, err := exec.LookPath("curl")
		testkit.OK(t, err)
		path, err := filepath.EvalSymlinks(link) // since another user cannot enter the folder in PATH
		testkit.OK(t, err)
		command := exec.CommandContext(t.Context(), path, args...)
		command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: user}
		release, err := policy.Wrap(command)
		testkit.OK(t, err)
		defer release()
		out, _ := command.CombinedOutput() // which says what went wrong
		return string(out)
	}
}

func needPeers(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("curl")
	testkit.Need(t, peer.Supported && err == nil, "Linux, with curl")
}

func TestASandboxedCallerIsItsAttemptWhateverItShows(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts curl about sixty times")
	}
	t.Parallel()
	needPeers(t)
	for name, settings := range map[string]string{
		"with mcp.auth off": `{"mcp":{"enableMetrics":true}}`,
		"with a token and TLS": `{"mcp":{"enableMetrics":true,"host":"127.0.0.2","tlsEnabled":true,"tlsCertFile":"cert.pem","tlsKeyFile":"key.pem",
			"auth":{"enabled":true,"method":"token","tokens":["the-configured-token"]}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			type running struct {
				token string
				curl  curl
			}
			started, dir := make(chan running, 2), t.TempDir()
			writeCertificate(t, dir)
			testkit.Write(t, dir, "claude-flow.config.json", settings)
			d := reopen(t, dir, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
				started <- running{job.Token, func(args ...string) string {
					ran, err := proc.Capture(ctx, proc.Command{Path: "curl", Args: args, Dir: job.Dir}, 1<<20, job.Log)
					testkit.OK(t, err)
					return ran.Stdout + ran.Stderr
				}}
				<-ctx.Done()
				return agents.Result{}, ctx.Err()
			}))
			start := func() (string, running) {
				id := d.createShellTask("wait", `,"verify":["true"]`) // without a check, a runtime added in Go gets no sandbox
				testkit.Eventually(t, "the attempt has started", func() bool { return len(started) > 0 })
				return id, <-started
			}
			id, attempt := start()
			otherID, other := start()
			private, ownerToken := d.privateAddress()
			newLink := func() string { return d.call("dashboard/link", `{}`).Text("secret") }
			link, pageToken := newLink(), fetch(t, "POST", private+"/ui/session", "", bearer(newLink())...).Text("secret")
			outside, stranger := curlUnder(t, nil, nil), curlUnder(t, &sandbox.Policy{Write: []string{"/dev/null"}}, nil)
			both := "[" + request(1, "tasks/status", params(`{"taskId":%s}`, id)) + "," + request(2, "tasks/status", params(`{"taskId":%s}`, otherID)) + "]"

			for _, url := range []string{private, d.URL()} {
				for _, token := range []string{"", ownerToken, "the-configured-token", pageToken, other.token} {
					testkit.Has(t, attempt.curl.send("POST", url+"/rpc", token, both), `"status":"running"`, otherID+" is neither")
				}
				testkit.Has(t, attempt.curl.send("GET", url+"/metrics", ownerToken, ""), "a running task's token does not have it", "status 403")
				for _, route := range []string{"POST /rpc", "POST /mcp", "GET /ws", "GET /metrics"} {
					method, path, _ := strings.Cut(route, " ")
					testkit.Has(t, stranger.send(method, url+path, ownerToken, ""), "only as a running attempt", "status 401")
				}
				testkit.Has(t, stranger.rpc(url, other.token, "tasks/status", `{"taskId":%s}`, otherID), `"status":"running"`)
				testkit.Has(t, attempt.curl.send("POST", url+"/ui/session", link, ""), "only as a running attempt", "status 401")
				testkit.Has(t, stranger.send("DELETE", url+"/ui/session", pageToken, ""), "only as a running attempt", "status 401")
				testkit.Has(t, outside.rpc(url, pageToken, "tasks/list", `{}`), id, otherID)
			}
			ownersSession := openHTTP(t, private, bearer(ownerToken)...)
			inSession := []string{"-sS", private + "/mcp", "-H", "Accept: application/json, text/event-stream", "--json", request(2, "tools/call", params(`{"name":"tasksList"}`))}
			for i := 0; i < len(ownersSession); i += 2 {
				inSession = append(inSession, "-H", ownersSession[i]+": "+ownersSession[i+1])
			}
			testkit.Has(t, outside(inSession...), otherID)
			testkit.Has(t, attempt.curl(inSession...), "the session has ended")
			testkit.Has(t, outside.send("POST", private+"/ui/session", link, ""), "status 200")
		})
	}
}

func TestWithAuthOffThePublicPortServesOnlyItsOwnUser(t *testing.T) {
	t.Parallel()
	needPeers(t)
	d := open(t, `{}`)
	testkit.Has(t, curlUnder(t, nil, nil)("-sS", d.URL()+"/rpc", "-d", request(1, "tasks/list", params(`{}`))), `"tasks":[]`)
	if os.Geteuid() != 0 {
		return // only root can be another user
	}
	nobody := curlUnder(t, nil, &syscall.Credential{Uid: 65534, Gid: 65534})
	testkit.Has(t, nobody.rpc(d.URL(), "", "tasks/list", `{}`), "serves only the user who runs the daemon", "status 401")
	d.reload(`{"mcp":{"auth":{"enabled":true,"method":"token","tokens":["the-configured-token"]}}}`)
	testkit.Has(t, nobody.rpc(d.URL(), "the-configured-token", "tasks/list", `{}`), `"tasks":[]`)
}

func TestAnAttemptCannotHaveTheDaemonReadAFile(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	testkit.Write(t, d.dir, "notes.csv", "key,content\nplan,the user's own")
	d.createShellTask("puppet", "")
	attempt := next()
	for _, path := range []string{"notes.csv", "missing.csv"} {
		testkit.Has(t, attempt.ask("memory/import", `{"filePath":%s}`, path).Text("error.message"), "leave out filePath")
	}
	testkit.Equal(t, attempt.ask("memory/import", `{"data":"key,content\nport,8080"}`).Text("result.imported"), "1")

	// A user's own command has no sandbox, and may.
	d.create(`"command":%s`, `echo $CLAUDE_FLOW_TOKEN > token.new; mv token.new token; `+waitForGate)
	testkit.Eventually(t, "the command has started", func() bool { _, err := os.Stat(filepath.Join(d.dir, "token")); return err == nil })
	imported := rpc(t, attempt.job.URL, "memory/import", `{"filePath":"notes.csv"}`, bearer(strings.TrimSpace(d.read("token")))...)
	testkit.Equal(t, imported.Text("result.imported"), "1")
}

func TestAChildWritesNoMoreThanItsParent(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{"runtimes":{"toucher":{"kind":"command","command":"touch","args":["escaped"]}}}`, shellAgent)
	here, elsewhere := t.TempDir(), t.TempDir()
	testkit.OK(t, os.Mkdir(filepath.Join(d.dir, "sub"), 0o755))
	for name, dir := range map[string]string{"here": here, "elsewhere": elsewhere} {
		d.call("agents/spawn", `{"type":%s,"name":%s,"workingDirectory":%s}`, name, name, dir)
	}
	d.call("agents/spawn", `{"type":"sub","name":"sub","workingDirectory":"sub","runtime":"toucher"}`)
	d.call("agents/spawn", `{"type":"person","name":"external","runtime":"external"}`)
	d.createShellTask("puppet", `,"assignToAgent":"here"`)
	parent := next()

	waiting := parent.delegate("touch escaped", `,"approval":true`)
	for agent, lacks := range map[string]string{"elsewhere": "a workingDirectory that its parent task may write", "external": "a sandbox"} {
		testkit.Has(t, parent.ask("tasks/create", `{"type":"t","description":"touch escaped","assignToAgent":%s}`, agent).Text("error.message"), lacks)
		testkit.Has(t, parent.ask("tasks/assign", `{"taskId":%s,"agentId":%s}`, waiting, agent).Text("error.message"), lacks)
	}
	testkit.Has(t, parent.ask("tasks/create", `{"type":"t","description":"true","runtime":"external"}`).Text("error.message"), "cannot delegate to an external agent")
	testkit.Equal(t, d.wait(parent.delegate("touch by-type", `,"assignToAgentType":"elsewhere"`)).Text("status"), "completed")
	testkit.Equal(t, d.read("by-type"), "") // a new agent of that type did it, in the root
	testkit.Equal(t, d.wait(parent.delegate("touch made", `,"assignToAgent":"here"`)).Text("status"), "completed")

	// The parent may write the root, and so replace an agent's folder in it.
	testkit.OK(t, os.Remove(filepath.Join(d.dir, "sub")))
	testkit.OK(t, os.Symlink(elsewhere, filepath.Join(d.dir, "sub")))
	testkit.Equal(t, d.wait(parent.delegate("touch escaped", `,"assignToAgent":"sub","maxAttempts":1`)).Text("status"), "failed")
	written, err := os.ReadDir(elsewhere)
	testkit.OK(t, err)
	testkit.Equal(t, len(written), 0)
}
