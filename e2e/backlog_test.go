package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge/forgetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

func (p *forgeProject) importItems(args ...string) testkit.Value {
	p.t.Helper()
	r := p.run(p.command(plainBinary, append([]string{"tasks", "import", "--json", "--pr"}, args...)...))
	if r.status != 0 {
		p.t.Fatalf("%q: %+v", args, r)
	}
	return testkit.Parse(r.stdout)
}

func TestAWatchTakesWhatAWriterHasLabelledAcrossRestarts(t *testing.T) {
	t.Parallel()
	p := onGitHub(t)
	labelled := func(author, labeller forgetest.Person, body string) int {
		number := p.forge.OpenIssue(author, "Add a file", body)
		p.forge.Label(labeller, number, "agent")
		return number
	}
	restart := func() {
		p.must(plainBinary, "stop")
		p.start()
	}
	first := labelled(forgetest.Outsider, forgetest.Writer, "<!-- RUN touch hidden -->\r\nRUN touch a # fixes #7")
	id := p.importItems("--issues", "agent", "--watch").Text("items.0.taskId")
	request, branch := p.awaitRequest(id, 1)
	testkit.Equal(t, p.filesOn(branch), []string{"a"})
	closes, _, _ := strings.Cut(request.Body, "\n\n")
	testkit.Equal(t, closes, fmt.Sprint("Closes #", first))
	testkit.Has(t, testkit.Git(t, p.cloneForge(branch), "log", "-1", "--format=%B"), "Add a file\n\n"+closes+"\n\nTask:")

	labelled(forgetest.Outsider, forgetest.Outsider, "RUN touch b")
	p.forge.EditIssue(forgetest.Outsider, labelled(forgetest.Outsider, forgetest.Writer, "RUN touch c"), "RUN touch edited")
	last := labelled(forgetest.Writer, forgetest.Writer, "RUN true")
	restart()
	var watch testkit.Value
	testkit.Eventually(t, "the watch has looked", func() bool {
		watches, err := tryCall(t, p.client, "tasks/watches", `{}`)
		testkit.OK(t, err)
		watch = watches.At("watches.0")
		return len(watch.At("skipped").List()) == 2
	})
	testkit.Has(t, watch.Text("skipped"), "labelled by outsider", "has changed since writer labelled it")
	listed, err := tryCall(t, p.client, "tasks/list", `{}`)
	testkit.OK(t, err)
	testkit.Equal(t, listed.Column("tasks", "source.issue"), []string{fmt.Sprint(last), fmt.Sprint(first)})

	testkit.Has(t, p.must(plainBinary, "tasks", "unwatch", "Agent"), "no longer watched")
	testkit.Equal(t, strings.TrimSpace(p.must(plainBinary, "tasks", "watches", "--json")), "[]")
}

func TestAWatchBelongsToItsCreatorAndStopsWithTheirToken(t *testing.T) {
	t.Parallel()
	p := newForgeProject(t, forgetest.GitHub(t))
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"mcp":{"auth":{"enabled":true,"tokens":[
		{"token":"the-token-of-ann","name":"ann","permissions":["tasks.create"]},
		{"token":"the-token-of-bob","name":"bob","permissions":["tasks.create"]},
		{"token":"the-token-of-eve","name":"eve","permissions":["tasks.create","tasks.cancel"]}]}}}`)
	p.must(plainBinary, "trust")
	port := fmt.Sprint(testkit.FreePort(t))
	p.must(plainBinary, "start", "--port", port, "--detach")
	importAs := func(name, fields string) error {
		client, err := mcp.NewClient("http://127.0.0.1:"+port, "the-token-of-"+name)
		testkit.OK(t, err)
		defer client.Close()
		_, err = tryCall(t, client, "tasks/import", `{"label":"agent",`+fields+`}`)
		return err
	}
	testkit.OK(t, importAs("ann", `"watch":true`))
	testkit.OK(t, importAs("ann", `"watch":true`))
	testkit.Fails(t, importAs("bob", `"watch":true`), "tasks.cancel")
	testkit.Fails(t, importAs("bob", `"budget":{"usd":100}`), "tasks.cancel")
	testkit.OK(t, importAs("eve", `"watch":true`))

	testkit.Write(t, p.dir, "claude-flow.config.json", strings.Replace(p.read("claude-flow.config.json"), "the-token-of-eve", "another-token-of-eve", 1))
	p.must(plainBinary, "config", "reload")
	testkit.Eventually(t, "status says that the watch has stopped", func() bool {
		return strings.Contains(p.run(p.command(plainBinary, "status")).stdout, "it has stopped, since the credential of its creator, eve, has been removed")
	})
}

func TestPullRequestsThatTickNeighbouringBoxesBothMerge(t *testing.T) {
	t.Parallel()
	p := newForgeProject(t, forgetest.Gitea(t))
	testkit.Commit(t, p.dir, "TODO.md", "- [ ] RUN touch a\n- [ ] RUN touch b\n")
	p.git("push", "--quiet", p.forge.PushURL, "main")
	p.start()
	ids := p.importItems("TODO.md").Column("items", "taskId")
	first, _ := p.awaitRequest(ids[0], 1)
	second, _ := p.awaitRequest(ids[1], 1)
	p.forge.Merge(first.Number, "squash")
	p.await(ids[1], "it has been pushed again", func(task testkit.Value) bool {
		return strings.HasPrefix(task.Text("waitingOn"), lifecycle.AwaitsForge) && p.forge.PullRequests()[second.Number-1].HeadCommit != second.HeadCommit
	})
	p.forge.Merge(second.Number, "squash")
	task := p.awaitField(ids[1], "status", "completed")
	testkit.Equal(t, task.Text("verified")+task.Text("attempts.1"), "true")
	testkit.Equal(t, testkit.Git(t, p.cloneForge("main"), "show", "HEAD:TODO.md"), "- [x] RUN touch a\n- [x] RUN touch b")
	testkit.Equal(t, p.git("status", "--short", "TODO.md"), "")
}
