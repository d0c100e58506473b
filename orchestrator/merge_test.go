package orchestrator_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestChangesThatFailTogetherNeverBothLand(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["[ ! -e x -o ! -e y ]"]},`+withSignals+`}`)
	var ids, landed []string
	for _, name := range []string{"x", "y"} {
		ids = append(ids, d.createShellTask(fmt.Sprintf("touch %s %s/%[1]s.began; %s; %s", name, d.signals(), d.waitForFile(".claude-flow/signals/x.began"), d.waitForFile(".claude-flow/signals/y.began")), `,"merge":true,"maxAttempts":2`))
	}
	for _, id := range ids {
		if task := d.wait(id); task.Text("status") == "completed" {
			landed = append(landed, task.Text("changes.files.0"))
			testkit.Equal(t, task.Text("verified")+task.Text("changes.merged")+task.Text("changes.branch"), "truetrue")
		} else {
			testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"verify", "verify", "verify"})
			testkit.Has(t, task.Text("attempts.0.error.message"), "once merged with main")
		}
	}
	testkit.Equal(t, len(landed), 1)
	testkit.Equal(t, d.git("ls-tree", "--name-only", "main"), "a.txt\n"+landed[0])
}

func TestAMergeWaitsForTheUsersEdits(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{`+withSignals+`}`)
	testkit.Commit(t, d.dir, "staged.txt", "old\n", ".gitignore", "ignored\n")
	d.git("config", "merge.autostash", "true")
	testkit.Write(t, d.dir, "a.txt", "mine\n")
	d.git("add", testkit.Write(t, d.dir, "staged.txt", "new\n"))
	testkit.Write(t, d.dir, "ignored", "precious")
	before := d.git("status", "--short")

	testkit.Equal(t, d.wait(d.createShellTask("echo b > b.txt", `,"merge":true,"verify":[]`)).Text("changes.merged"), "true")
	testkit.Equal(t, d.git("status", "--short")+d.read("b.txt"), before+"b\n")

	edit := d.createShellTask("echo theirs > a.txt", `,"merge":true,"verify":[%s]`, "echo ran >> "+d.signals()+"/checks")
	d.awaitWaiting(edit, "a.txt") // blocked work joins no batch, whose check would be one more
	overwrite := d.createShellTask("echo theirs > ignored; git add -f ignored", `,"merge":true,"verify":[]`)
	d.awaitWaiting(overwrite, "ignored")
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "kind"), []string{"blocked", "blocked"})
	testkit.Equal(t, d.git("status", "--short")+d.read("a.txt")+d.read("ignored"), before+"mine\nprecious")

	d.call("tasks/cancel", `{"taskId":%s}`, overwrite)
	testkit.Write(t, d.dir, "a.txt", "one\n") // git checkout could find the index locked by the next try to merge
	testkit.Equal(t, d.wait(edit).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.read("a.txt")+d.read("staged.txt")+d.read(".claude-flow/signals/checks"), "theirs\nnew\nran\nran\n") // on the base and on the work
}

func TestReviewedWorkThatItsAgentHadToChangeComesBack(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	id := d.createShellTask(`if grep -q '<<<' a.txt; then echo both > a.txt; else echo theirs > a.txt; fi`, `,"verify":["echo checked"]`)
	d.wait(id)
	testkit.Commit(t, d.dir, "a.txt", "mine\n")
	d.git("checkout", "--quiet", "-b", "other")

	testkit.Equal(t, d.call("tasks/merge", `{"taskId":%s}`, id).Text("task.status"), "running")
	changed := d.wait(id)
	testkit.Equal(t, changed.Column("attempts", "error.kind"), []string{"conflict", ""})
	testkit.Equal(t, changed.Text("changes.merged")+d.git("show", "main:a.txt"), "falsemine")
	testkit.Has(t, d.call("system/status", `{}`).Text("attention.0.reason"), "review it again")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	d.wait(id)
	testkit.Equal(t, d.git("show", "main:a.txt")+d.read("a.txt"), "bothmine\n")
	testkit.Has(t, d.call("tasks/logs", `{"taskId":%s}`, id).Text("text"), "checked\nmerge: ", "into main\nverify: ")
	testkit.Equal(t, d.call("tasks/merge", `{"taskId":%s}`, id).Text("task.status"), "completed")
	testkit.Has(t, d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, id), "merged")
}

func TestABaseThatMovesDuringTheChecksIsCheckedAgain(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{`+withSignals+`}`)
	check := fmt.Sprintf("git symbolic-ref -q HEAD || [ ! -e b.txt ] || { ls >> %s/seen; %s; }", d.signals(), d.waitForFile("gate"))
	id := d.wait(d.createShellTask("touch b.txt", `,"verify":[%s]`, check)).Text("id")
	testkit.Commit(t, d.dir, "a.txt", "so that the merge has other files than the work")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	testkit.Eventually(t, "the merge is being checked", func() bool { _, err := os.Stat(d.signals() + "/seen"); return err == nil })
	testkit.Commit(t, d.dir, "moved", "")
	d.openGate()
	testkit.Equal(t, d.wait(id).Text("changes.merged"), "true")
	testkit.Equal(t, d.read(".claude-flow/signals/seen"), "a.txt\nb.txt\na.txt\nb.txt\nmoved\n")
}

func TestWithARemoteWorkIsFetchedAndPushed(t *testing.T) {
	t.Parallel()
	d, hub, laptop := inRepository(t, `{"orchestrator":{"remote":"origin"}}`), t.TempDir(), t.TempDir()
	d.git("clone", "--quiet", "--bare", ".", hub)
	d.git("remote", "add", "origin", hub)
	d.git("clone", "--quiet", hub, laptop)
	testkit.Commit(t, laptop, "new.txt", "from the laptop\n")
	testkit.Git(t, laptop, "push", "--quiet")

	task := d.wait(d.createShellTask("cp new.txt b.txt", ""))
	testkit.Equal(t, task.Text("changes.files"), `["b.txt"]`)
	testkit.Equal(t, testkit.Git(t, hub, "show", task.Text("changes.branch")+":b.txt"), "from the laptop")

	amended := d.wait(d.createShellTask("echo $ATTEMPT > n; [ $ATTEMPT = 1 ] || git -c user.name=a -c user.email=a@example.com commit -qa --amend -m again", "")).Text("id")
	d.call("tasks/retry", `{"taskId":%s}`, amended)
	testkit.Equal(t, testkit.Git(t, hub, "show", d.wait(amended).Text("changes.branch")+":n"), "2")

	hook := testkit.Write(t, hub, "hooks/pre-receive", "#!/bin/sh\necho closed for the night; exit 1")
	testkit.OK(t, os.Chmod(hook, 0o700))
	id := d.createShellTask("touch c.txt", `,"merge":true,"verify":[]`)
	testkit.Eventually(t, "the push is refused", func() bool { return strings.Contains(d.task(id).Text("waitingOn"), "closed for the night") })
	testkit.OK(t, os.Remove(hook))
	testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, testkit.Git(t, hub, "ls-tree", "--name-only", "main"), "a.txt\nc.txt\nnew.txt")
}

func TestMergingNeedsItsPermission(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]},"mcp":{"auth":{"enabled":true,"tokens":[{"token":"some-token","permissions":["tasks.create","workflow.execute"]}]}}}`)
	failed := d.wait(d.createShellTask("false", `,"merge":true,"maxAttempts":1`)).Text("id")
	for method, p := range map[string]string{
		"tasks/create": `{"type":"t","description":"true","merge":true}`, "tasks/retry": `{"taskId":"` + failed + `"}`,
		"workflow/execute": `{"workflow":{"name":"w","tasks":[{"id":"a","description":"true","merge":true}]}}`,
	} {
		testkit.Has(t, rpc(t, d.URL(), method, p, bearer("some-token")...).Text("error.message"), "tasks.merge")
	}
}

func TestAMergeDoesNotBringBackADroppedCommit(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	testkit.Commit(t, d.dir, "oops", "")
	id := d.wait(d.createShellTask("touch b", "")).Text("id")
	d.git("reset", "--quiet", "--hard", "HEAD~1")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	d.awaitWaiting(id, "would bring back")
	remedy := strings.Fields(strings.Split(d.task(id).Text("waitingOn"), "`")[1])
	d.call("tasks/cancel", `{"taskId":%s}`, id)

	d.git(remedy[1:]...)
	d.git("checkout", "--quiet", "main")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.git("ls-tree", "--name-only", "main"), "a.txt\nb")
}

func TestACancelThatComesTooLateSaysSo(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	reflog := d.dir + "/.git/logs/HEAD" // as a pipe, it holds git up between writing the files and moving the branch
	testkit.OK(t, errors.Join(os.Remove(reflog), syscall.Mkfifo(reflog, 0o600)))
	id := d.createShellTask("echo 1 > big", `,"merge":true,"verify":[]`)
	next := d.create(`"command":"cat big","dependencies":[%s]`, id)
	testkit.Eventually(t, "it is landing", func() bool { _, err := os.Stat(d.dir + "/big"); return err == nil })
	answer := make(chan value)
	go func() { result, _ := d.try("tasks/cancel", `{"taskId":%s}`, id); answer <- result }()
	d.awaitStatus(next, "cancelled")
	reader, err := os.OpenFile(reflog, os.O_RDWR, 0)
	testkit.OK(t, err)
	defer reader.Close()
	testkit.Equal(t, (<-answer).Text("reason"), "its work had already landed")
	testkit.Equal(t, d.wait(next).Text("output.text"), "1\n")
}

func TestAMissingRemoteIsNotBlamedOnAToken(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	for _, message := range []string{
		d.mustFail("invalid", "tasks/create", `{"type":"t","description":"d","pr":true,"verify":[]}`),
		d.mustFail("invalid", "tasks/import", `{"label":"agent"}`),
	} {
		testkit.Has(t, message, "git remote add")
		testkit.Lacks(t, message, "token")
	}
}
