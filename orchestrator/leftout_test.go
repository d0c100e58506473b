package orchestrator_test

import (
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestADumpAndDependenciesGoBackToTheAgentByName(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	const work = `if [ $ATTEMPT = 1 ]; then head -c 200000000 /dev/zero > dump.sql; mkdir -p node_modules/x; touch node_modules/x/index.js b; else echo "$PROMPT"; fi`
	task := d.wait(d.createShellTask(work, `,"merge":true,"verify":["test -e b"]`))
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Has(t, task.Text("output.text"), "dump.sql: it is too large, as orchestrator.maxFileMB allows 50 MB", "node_modules/: it is installed", ".gitignore")
	testkit.Equal(t, d.git("ls-files"), "a.txt\nb")
}

func TestAnAgentIsToldOnceOfSourceThatGitIgnores(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	testkit.Commit(t, d.dir, ".gitignore", "lib/\n", "src/app.ts", "")
	const write = `if [ $ATTEMPT = 1 ]; then mkdir src/lib; echo mine > src/lib/x.ts; touch "$CLAUDE_FLOW_TASK_ID"; else `

	added := d.wait(d.createShellTask(write+"git add -f src/lib/x.ts; fi", `,"verify":["git ls-files --error-unmatch src/lib/x.ts"]`))
	testkit.Has(t, added.Text("attempts.0.error.message"), "the check", "A likely cause", "src/lib/x.ts", "git add -f")
	testkit.Equal(t, d.git("show", added.Text("changes.branch")+":src/lib/x.ts")+added.Text("verified"), "minetrue")

	left := d.wait(d.createShellTask(write+"true; fi", `,"merge":true,"verify":[]`))
	testkit.Equal(t, left.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Equal(t, left.Text("changes.merged")+left.Text("changes.leftOut.0.name"), "truesrc/lib/x.ts")
	kept, err := os.ReadFile(left.Text("changes.leftOut.0.keptAt"))
	testkit.OK(t, err)
	testkit.Equal(t, string(kept), "mine\n")

	const generate = "mkdir -p src/lib; echo made > src/lib/x.ts"
	generated := d.wait(d.createShellTask(generate, `,"verify":[%s]`, generate))
	testkit.Equal(t, generated.Column("attempts", "outcome"), []string{"completed"})

	command := d.wait(d.create(`"command":%s,"workspace":"worktree","verify":["grep made src/lib/x.ts"]`, generate))
	testkit.Equal(t, command.Column("attempts", "outcome"), []string{"completed"})
}

func TestASecretInANameThatIsLeftOutIsMasked(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	const secret = "k7Qm2xVb9LpR4sTz"
	testkit.Commit(t, d.dir, ".gitignore", "*.log\n")
	task := d.wait(d.createShellTask(`touch "$API_TOKEN.log"`, `,"env":{"API_TOKEN":%s}`, secret))
	testkit.Has(t, task.Text("changes.leftOut"), ".log")
	testkit.Lacks(t, task.Text("changes")+d.call("tasks/logs", `{"taskId":%s}`, task.Text("id")).Text("text"), secret)
}

func TestARecheckKeepsWhatTheWorkLeftOut(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	testkit.Commit(t, d.dir, ".gitignore", "lib/\n", "src/app.ts", "")
	const work = `case $PROMPT in *Add" "it*) git add -f src/lib/x.ts ;; *) mkdir -p src/lib; echo mine > src/lib/x.ts; touch b ;; esac`
	task := d.wait(d.createShellTask(work, `,"verify":["true"]`))
	id, left := task.Text("id"), task.Text("changes.leftOut")
	testkit.Has(t, left, "src/lib/x.ts")

	d.call("tasks/recheck", `{"taskId":%s}`, id)
	testkit.Equal(t, d.wait(id).Text("changes.leftOut"), left)
	d.call("tasks/retry", `{"taskId":%s,"feedback":"Add it"}`, id)
	testkit.Equal(t, d.git("show", d.wait(id).Text("changes.branch")+":src/lib/x.ts"), "mine")
}

func TestAnAgentIsToldOnceOfIgnoredSourceHoweverLongItsNames(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	testkit.Commit(t, d.dir, ".gitignore", "*.go\n")
	task := d.wait(d.createShellTask(`touch b; for i in $(seq 15); do echo 'package a' > $(printf a%0200d $i).go; done`, `,"verify":["true"]`))
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
}
