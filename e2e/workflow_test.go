package e2e_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

func TestAfterACrashARunFinishesAndNoCompletedStepRunsTwice(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, "w.yaml", `
name: crash
settings: {maxConcurrency: 1}
tasks:
  - {id: list, command: 'echo list >> log; echo "{\"all\": [1, 2, 3]}"'}
  - {id: each, depends: list, forEach: list.all, command: 'echo $item >> log; [ $item != 2 ] || until [ -e gate ]; do sleep 0.1; done'}
  - {id: last, depends: each, command: echo last >> log}`)
	id := strings.TrimSpace(p.must(binary, "run", "w.yaml", "--detach"))
	testkit.Eventually(t, "it is in mid-run", func() bool { return strings.Contains(p.read("log"), "2") })
	p.crash()
	testkit.Write(t, p.dir, "gate", "")
	testkit.Equal(t, p.call("workflow/status", `{"runId":%s,"wait":"45s"}`, id).Text("run.status"), "completed")
	testkit.Equal(t, strings.Fields(p.read("log")), []string{"list", "1", "2", "2", "3", "last"})
}

func TestARunIsDrawnLiveOnATerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t, "TERM=xterm")
	testkit.Write(t, p.dir, "w.yaml", "name: live\ntasks: [{id: quick, command: 'true'}, {id: slow, depends: quick, command: sleep 600}, {id: last, depends: slow, command: 'true'}]")
	command := p.command(binary, "run", "w.yaml")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 80})
	testkit.OK(t, err)
	defer terminal.Close()
	screen, copied := text.NewBuffer(1<<20), make(chan struct{})
	go func() { _, _ = io.Copy(screen, terminal); close(copied) }()
	frame := regexp.MustCompile(`quick +completed +\d\.\ds.*\s+slow +running +\d+\.\ds.*\s+last +pending.*\s+1 running, 1 pending, 1 completed`)
	testkit.Eventually(t, "the table has been redrawn", func() bool { return len(frame.FindAllString(screen.String(), -1)) > 1 })
	_, err = terminal.WriteString("\x03")
	testkit.OK(t, err)
	testkit.Fails(t, command.Wait(), "exit status 1")
	<-copied
	testkit.Has(t, screen.String(), "live cancelled in", "1 completed, 2 cancelled")
}

func TestItemsThatAStepBuildsOnNeedNoReview(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Commit(t, p.dir, "w.yaml", `{name: w, tasks: [
		{id: list, command: "echo '{\"names\":[\"a\",\"b\"]}'"},
		{id: each, depends: [list], forEach: list.names, workspace: worktree, env: {NAME: "${item}"}, command: touch $NAME},
		{id: join, depends: [each], command: cat a b > both}]}`)
	p.must(binary, "run", "w.yaml")
	needs := p.call("system/status", `{}`).Column("attention", "name")
	testkit.Equal(t, len(needs), 1)
	testkit.Has(t, needs[0], "join")
}
