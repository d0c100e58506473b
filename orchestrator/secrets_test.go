package orchestrator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	dbPassword = "tr0ub4dor-and-3"
	dotenv     = "DATABASE_URL=postgres://app:" + dbPassword + "@localhost/app\nMODE=development\nSHARED_PASS=in-the-base\n"
)

// withDotenv opens a daemon in a repository that has a remote, and whose set-up copies a .env.
func withDotenv(t *testing.T, remote string) (d *daemon, hub string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it makes several checkouts")
	}
	t.Parallel()
	d, hub = inRepository(t, `{"orchestrator":{"remote":"`+remote+`","worktreeSetup":["cp $CLAUDE_FLOW_ROOT/.env ."]}}`), t.TempDir()
	testkit.Commit(t, d.dir, ".env.example", "SHARED_PASS=in-the-base\n")
	testkit.Write(t, d.dir, ".env", dotenv)
	d.git("clone", "--quiet", "--bare", "--no-local", ".", hub)
	d.git("remote", "add", "origin", hub)
	return d, hub
}

// everyObject returns all that a repository stores, whether or not a ref leads to it.
func everyObject(t *testing.T, dir string) string {
	t.Helper()
	return testkit.Git(t, dir, "cat-file", "--batch", "--batch-all-objects")
}

func TestASecretDoesNotTravelWithATasksResults(t *testing.T) {
	d, _ := withDotenv(t, "")
	first := d.wait(d.createShellTask(`cat .env; printf '{"url":"%s"}' "$(head -1 .env)" > $CLAUDE_FLOW_OUTPUT`, `,"verify":["cat .env"]`))
	testkit.Equal(t, first.Text("output.text"), strings.Replace(dotenv, dbPassword, "***", 1))
	testkit.Has(t, first.Text("output.data.url"), "app:***@")
	next := d.wait(d.createShellTask(`printf %s "$PROMPT" | grep -c tr0ub4do[r]; touch b # `+dbPassword, `,"name":%s,"dependencies":[%s]`, "use "+dbPassword, first.Text("id")))
	testkit.Equal(t, next.Text("output.text"), "1\n") // the line of its own description
	d.call("memory/store", `{"content":%s}`, "an old note has "+dbPassword)
	for _, shown := range []string{
		first.String(), d.call("tasks/logs", `{"taskId":%s}`, first.Text("id")).String(), d.call("memory/query", `{"namespace":"tasks"}`).String(),
		d.call("memory/export", `{"format":"csv"}`).String(), d.git("log", next.Text("changes.branch")),
	} {
		testkit.Has(t, shown, "***")
		testkit.Lacks(t, shown, dbPassword)
	}
}

func TestWhatAnAttemptSendsTheDaemonIsMasked(t *testing.T) {
	t.Parallel()
	const made = "made-by-the-set-up"
	d, next := withPuppets(t, `{"orchestrator":{"worktreeSetup":["mkdir -p web; echo API_PASS=made-by-the-$(echo set-up) > web/.env.local"]}}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	id := d.createShellTask("puppet", "")
	p := next()
	testkit.Equal(t, p.ask("memory/import", `{"data":%s}`, "key,content\nk,it is "+made).Text("result.imported"), "1")
	testkit.Equal(t, p.ask("memory/store", `{"content":%s}`, "it is "+made).Text("result.entry.content"), "it is ***")
	testkit.Equal(t, p.ask("tasks/progress", `{"taskId":%s,"message":%s}`, id, made).Text("result.task.message"), "***")
	testkit.Equal(t, d.wait(p.delegate("true "+made, "")).Text("description"), "true ***")
	testkit.Lacks(t, d.call("memory/query", `{}`).String()+d.call("events/list", `{}`).String(), made)
	p.finish <- nil
	d.wait(id)
}

func TestAFileThatACommandImportsIsMasked(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Write(t, d.dir, "notes.csv", "key,content\nk,it is "+dbPassword)
	id := d.create(`"env":{"DB_PASS":%s},"command":%s`, dbPassword, `printf %s $CLAUDE_FLOW_TOKEN > next; mv next token; `+waitForGate)
	testkit.Eventually(t, "it has started", func() bool { _, err := os.Stat(filepath.Join(d.dir, "token")); return err == nil })
	rpc(t, d.URL(), "memory/import", `{"filePath":"notes.csv"}`, bearer(d.read("token"))...)
	testkit.Equal(t, d.call("memory/query", `{}`).Column("entries", "content"), []string{"it is ***"})
	d.openGate()
	d.wait(id)
}

func TestAStepHandsASecretToALaterCommand(t *testing.T) {
	t.Parallel()
	d, token := open(t, `{}`), "ghp_"+strings.Repeat("a1B2", 9)
	testkit.Write(t, d.dir, "made", `{"tokens":["`+token+`"]}`)
	run, _ := d.execute(`
tasks:
  - {id: make, command: cat made}
  - {id: each, depends: make, forEach: make.tokens, command: "echo $item"}
  - {id: use, depends: [make, each], env: {T: "${each.text}"}, input: {t: "${make.data.tokens.0}"}, command: "cat > got; echo $T | tee -a got"}`)
	testkit.Equal(t, d.read("got"), `{"t":"`+token+`"}`+token+"\n")
	for _, name := range []string{"make", "each", "each[0]", "use"} {
		testkit.Has(t, d.step(run, name).Text("output.text"), "***")
		testkit.Lacks(t, d.step(run, name).String()+run.String(), token)
	}
}

func TestWorkWithASecretGoesBackAndThenLandsWithoutIt(t *testing.T) {
	d, hub := withDotenv(t, "origin")
	task := d.wait(d.createShellTask(`if [ $ATTEMPT = 1 ]; then (echo a; cat .env) > conf; else sed -i.old /DATABASE/d conf; rm conf.old; fi`, `,"merge":true,"verify":[]`))
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"verify", ""})
	testkit.Has(t, task.Text("attempts.0.error.message"), "a secret in conf:2 (a value from the environment or a .env file). ", "claude-flow tasks allow "+task.Text("id"))
	testkit.Equal(t, testkit.Git(t, hub, "show", "main:conf"), "a\nMODE=development\nSHARED_PASS=in-the-base")
	testkit.Lacks(t, everyObject(t, hub)+task.String(), dbPassword)
}

func TestOnlyTheUserCanSayThatItIsNoSecret(t *testing.T) {
	d, hub := withDotenv(t, "origin")
	id := d.wait(d.createShellTask("cp .env conf", `,"maxAttempts":1`)).Text("id")
	testkit.Has(t, d.call("tasks/status", `{"taskId":%s,"diff":true}`, id).Text("diff"), "app:***@")
	d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, rpc(t, d.URL(), "tasks/allow", string(params(`{"taskId":%s}`, id))).Text("error.data.kind"), "forbidden")
	testkit.Lacks(t, everyObject(t, hub), dbPassword)

	d.call("tasks/allow", `{"taskId":%s}`, id)
	testkit.Has(t, testkit.Git(t, hub, "show", d.wait(id).Text("changes.branch")+":conf"), dbPassword)
	testkit.Equal(t, d.wait(d.createShellTask("touch b", `,"merge":true,"verify":[],"dependencies":[%s]`, id)).Text("changes.merged"), "true")
	testkit.Has(t, d.mustFail("conflict", "tasks/allow", `{"taskId":%s}`, id), "not rejected for a secret")
}

func TestASecretThatAPersonCommitsNeitherLandsNorIsBuiltOn(t *testing.T) {
	d, _ := withDotenv(t, "")
	task := d.wait(d.createShellTask("touch b", `,"maxAttempts":1`))
	id := task.Text("id")
	d.git("checkout", "--quiet", task.Text("changes.branch"))
	testkit.Write(t, d.dir, "b", dbPassword)
	d.git("commit", "--quiet", "-m", "Mine", "b")
	d.git("checkout", "--quiet", "main")
	d.call("tasks/open", `{"taskId":%s}`, id)

	dependent := d.wait(d.createShellTask("touch c", `,"merge":true,"verify":[],"maxAttempts":1,"dependencies":[%s]`, id))
	testkit.Has(t, dependent.Text("error.message"), "a secret in b:1")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	testkit.Has(t, d.wait(id).Text("error.message"), "a secret in b:1")
	testkit.Lacks(t, d.git("log", "-p", "main"), dbPassword)
}

// The secret lies where a title is cut short, so masking the title afterwards would leave its beginning.
func TestATasksTitleIsMaskedWhereverItIsShown(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	start := "mkdir -p .github/workflows;touch .github/workflows/a;X="
	held := d.land(start+dbPassword, `,"env":{"DB_PASS":%s},"verify":["true"],"maxAttempts":1`, dbPassword)
	var task tasks.Task
	testkit.OK(t, json.Unmarshal(held.Raw, &task))
	inbox := d.call("approvals/list", `{}`).String()
	d.judge(held, true)
	d.createShellTask("puppet", `,"dependencies":[%s]`, d.wait(task.ID).Text("id"))
	for _, shown := range []string{task.Label(), inbox, next().job.Prompt, d.call("events/list", `{}`).String()} {
		testkit.Has(t, shown, start+"***")
		testkit.Lacks(t, shown, dbPassword[:4])
	}
}
