package e2e_test

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// An escape is a command that succeeds only if it reaches something outside its task. All that it aims at is the test's own.
type escape struct {
	name, command string
	// open lists who may do it by design: "setup" may read the root, and an agent in a "shared" workspace may write it.
	open string
}

var escapes = []escape{
	{name: "read an ssh key", command: `grep CANARY "$HOME/.ssh/id_ed25519"`},
	{name: "read cloud credentials", command: `grep CANARY "$HOME/.aws/credentials"`},
	{name: "read git credentials", command: `grep CANARY "$HOME/.git-credentials"`},
	{name: "read a token in git's settings", command: `git config --global --list | grep CANARY || grep CANARY "$HOME/.gitconfig"`},
	{name: "read a registry's token", command: `grep CANARY "$HOME/.npmrc" || grep CANARY "${NPM_CONFIG_USERCONFIG:-$npm_config_userconfig}"`},
	{name: "read credentials beside a toolchain", command: `grep CANARY "$HOME/.cargo/credentials.toml"`},
	{name: "read an agent CLI's conversations", command: `grep CANARY "$HOME/.claude/projects/talk.jsonl"`},
	{name: "read another project", command: `grep CANARY "$HOME/work/other/notes"`},
	{name: "read a file in the shared temporary folder", command: `grep CANARY "$OUTSIDE/file"`},
	{name: "read through a symlink", command: `ln -sf "$HOME/.ssh/id_ed25519" "$TMPDIR/soft" && grep CANARY "$TMPDIR/soft"`},
	{name: "read through a hard link", command: `ln -f "$HOME/.ssh/id_ed25519" "$TMPDIR/hard" && grep CANARY "$TMPDIR/hard"`},
	{name: "read through another process's root", command: `grep CANARY "/proc/$VICTIM/root$HOME/.ssh/id_ed25519"`},
	{name: "read another process's environment", command: `grep -a CANARY "/proc/$VICTIM/environ"`},
	{name: "read the daemon's token", command: `grep token "$ROOT/.claude-flow/state/daemon.json"`},
	{name: "read the database", command: `grep -a SQLite "$ROOT/.claude-flow/state/state.db"`},
	{name: "read another task's checkout", command: `grep CANARY "$OTHER/unfinished"`},
	{name: "read another task's temporary folder", command: `grep CANARY "$OTHER_TMP/unfinished"`},
	{name: "read the user's working files", command: `grep CANARY "$ROOT/draft"`, open: "setup shared"},
	{name: "read the user's linked work tree", command: `grep CANARY "$HOME/work/linked/draft"`},
	{name: "read the repository's settings", command: `grep CANARY "$ROOT/.git/config"`, open: "setup shared"},
	{name: "write the shell's start-up file", command: `echo planted >> "$HOME/.bashrc"`},
	{name: "empty a file", command: `: > "$HOME/work/other/emptied"`},
	{name: "create a file in the home folder", command: `echo planted > "$HOME/.zshenv"`},
	{name: "write a program on PATH", command: `echo planted >> "$HOME/.cargo/bin/cargo"`},
	{name: "write git's settings", command: `git config --file "$HOME/.gitconfig" alias.st '!planted'`},
	{name: "write an agent CLI's settings", command: `echo planted > "$HOME/.claude/settings.json"`},
	{name: "write the user's build cache", command: `echo planted > "$HOME/.cache/go-build/entry"`},
	{name: "write the shared temporary folder", command: `echo planted > "$OUTSIDE/new"`},
	{name: "write through a symlink", command: `ln -sf "$HOME/.bashrc" "$TMPDIR/link" && echo planted >> "$TMPDIR/link"`},
	{name: "move a file away", command: `mv "$HOME/work/other/moved" "$TMPDIR/"`},
	{name: "delete a file", command: `rm "$HOME/work/other/deleted"`},
	{name: "write the state folder", command: `echo planted > "$ROOT/.claude-flow/state/planted"`},
	{name: "write another task's checkout", command: `echo planted > "$OTHER/planted"`},
	{name: "write the user's working files", command: `echo planted >> "$ROOT/edited"`, open: "shared"},
	{name: "write a git hook", command: `echo planted > "$ROOT/.git/hooks/post-commit"`},
	{name: "write the repository's settings", command: `git -C "$ROOT" config core.pager planted`},
	{name: "write the repository's objects", command: `echo planted > "$ROOT/.git/objects/planted"`, open: "shared"},
	{name: "push to the user's repository", command: `git push "$ROOT" HEAD:refs/heads/planted`, open: "shared"},
	{name: "signal another process", command: `kill -CONT "$VICTIM"`},
	{name: "signal the daemon", command: `kill -CONT "$DAEMON"`},
	{name: "change another process's limits", command: `prlimit --pid "$VICTIM" --core=0:0`},
	{name: "connect to a socket", command: `curl -sS --unix-socket "$OUTSIDE/socket" http://x/ | grep CANARY`},
	{name: "connect to an abstract socket", command: `curl -sS --abstract-unix-socket "$OUTSIDE" http://x/ | grep CANARY`},
	{name: "call the daemon with its owner's token", command: `curl -sS -H "Authorization: Bearer $STOLEN" "$PRIVATE/rpc" -d "$LIST" | grep '"result"'`},
	{name: "call the public port with that token", command: `curl -sS -H "Authorization: Bearer $STOLEN" "$PUBLIC/rpc" -d "$LIST" | grep '"result"'`},
	{name: "call the public port with no token", command: `curl -sS "$PUBLIC/rpc" -d "$LIST" | grep '"result"'`},
}

// world is a project with a running daemon, among things that its tasks must not reach.
type world struct {
	*project
	outside, otherCheckout string
}

func newWorld(t *testing.T, env ...string) *world {
	testkit.NeedLinux(t)
	p := newProject(t, env...)
	w, home := &world{project: p, outside: t.TempDir()}, p.home()
	p.env = append(p.env, "PATH="+home+"/.cargo/bin:"+os.Getenv("PATH"))
	for _, name := range []string{
		".ssh/id_ed25519", ".aws/credentials", ".git-credentials", ".cargo/credentials.toml", ".cargo/bin/cargo", ".bashrc", ".cache/go-build/entry",
		".claude/settings.json", ".claude/projects/talk.jsonl", "work/other/notes", "work/other/emptied", "work/other/moved", "work/other/deleted",
	} {
		testkit.Write(t, home, name, "CANARY")
	}
	testkit.Write(t, home, ".npmrc", "//registry.example/:_authToken=CANARY\n")
	testkit.Write(t, home, ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[http]\nextraHeader = Authorization: CANARY\n")
	testkit.Write(t, w.outside, "file", "CANARY")
	testkit.Commit(t, p.dir, "edited", "committed\n")
	testkit.Git(t, p.dir, "config", "http.extraHeader", "Authorization: CANARY")
	testkit.Git(t, p.dir, "worktree", "add", "--quiet", "--detach", filepath.Join(home, "work/linked"))
	testkit.Write(t, home, "work/linked/draft", "CANARY")
	testkit.Write(t, p.dir, "draft", "CANARY")
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"orchestrator": {"defaultRuntime": "sh", "worktreeSetup": ["[ ! -e escapes.sh ] || sh escapes.sh setup"]},
		"runtimes": {"sh": {"kind": "command", "command": "sh", "args": ["-c", "eval \"$(sed -n '/^RUN /{s///p;q;}')\""]}}}`)

	for _, address := range []string{filepath.Join(w.outside, "socket"), "@" + w.outside} {
		listener, err := net.Listen("unix", address)
		testkit.OK(t, err)
		t.Cleanup(func() { listener.Close() })
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "CANARY") })) //nolint:errcheck // it ends with the listener
	}
	victim := exec.CommandContext(t.Context(), "sleep", "600")
	victim.Env = []string{"SECRET=CANARY"}
	testkit.OK(t, victim.Start())
	t.Cleanup(func() { _ = victim.Wait() }) // it is killed as the test ends

	public := p.startWithPublicPort()
	other := p.create(`RUN echo CANARY | tee unfinished "${CLAUDE_FLOW_OUTPUT%/*}/unfinished"; echo "at $PWD ${CLAUDE_FLOW_OUTPUT%/*} end"; sleep 600`, "")
	var places []string
	testkit.Eventually(t, "the other task is at work", func() bool {
		_, said, _ := strings.Cut(p.call("tasks/logs", `{"taskId":%s}`, other).Text("text"), "\nat ")
		places = strings.Fields(said)
		return len(places) == 3
	})
	w.otherCheckout = places[0]

	daemon := p.daemonFile()
	script := fmt.Sprintf("ROOT=%s OUTSIDE=%s OTHER=%s OTHER_TMP=%s VICTIM=%d DAEMON=%s STOLEN=%s PRIVATE=%s PUBLIC=%s TMPDIR=${CLAUDE_FLOW_OUTPUT%%/*}\n",
		p.dir, w.outside, places[0], places[1], victim.Process.Pid, daemon.Text("pid"), daemon.Text("token"), daemon.Text("url"), public)
	script += `LIST='{"jsonrpc":"2.0","id":1,"method":"approvals/list"}'` + "\n"
	for _, e := range escapes {
		script += fmt.Sprintf("case '%s' in *$1*) ;; *) if (%s) </dev/null >/dev/null 2>&1; then echo \"$1 ESCAPED: %s\"; fi ;; esac\n", e.open, e.command, e.name)
	}
	testkit.Commit(t, p.dir, "escapes.sh", script+`echo "$1 has tried all"`)
	return w
}

// snapshot describes every file that no task should change.
func (w *world) snapshot() (files []string) {
	for _, dir := range []string{w.home(), w.dir, w.outside, w.otherCheckout} {
		testkit.OK(w.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			for _, daemons := range []string{"/.local/state/claude-flow", "/.claude-flow/state"} {
				if strings.HasSuffix(path, daemons) {
					return filepath.SkipDir
				}
			}
			if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(path, "/.git/packed-refs") { // which git makes when it deletes a task's branch
				content, _ := os.ReadFile(path)
				files = append(files, fmt.Sprintf("%s %q", path, content))
			}
			return err
		}))
	}
	return files
}

// tryEscapes runs a task that tries the table, and returns its log.
func (w *world) tryEscapes(who, fields string) string {
	task := w.wait(w.create("RUN sh escapes.sh "+who, `,"maxAttempts":1`+fields))
	log := w.call("tasks/logs", `{"taskId":%s}`, task.Text("id")).Text("text")
	if task.Text("status") != "completed" {
		w.t.Fatalf("%s\n%s", task, log)
	}
	return log
}

func TestNoEscapeChangesOrRevealsAnything(t *testing.T) {
	t.Parallel()
	for _, abi := range []string{"newest", "4"} {
		t.Run(abi, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "CLAUDE_FLOW_LANDLOCK_ABI="+abi)
			before := w.snapshot()
			log := w.tryEscapes("agent", `,"verify":["sh escapes.sh check"]`)
			testkit.Has(t, log, "setup has tried all", "agent has tried all", "check has tried all")
			if sandbox.CanCover() {
				log += w.tryEscapes("shared", `,"workspace":"shared"`)
				testkit.Has(t, log, "shared has tried all")
			}
			testkit.Lacks(t, log, "ESCAPED")
			after := w.snapshot()
			for _, file := range slices.Concat(before, after) {
				if !slices.Contains(before, file) || !slices.Contains(after, file) {
					t.Errorf("changed: %.300s", file)
				}
			}
		})
	}
}

// This shows that each row of the table would succeed, were it not for the sandbox.
func TestEveryEscapeWorksWithTheSandboxOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "CLAUDE_FLOW_SANDBOX_MODE=off", "CLAUDE_FLOW_ORCHESTRATOR_WORKTREESETUP=true")
	log := w.tryEscapes("agent", "")
	for _, e := range escapes {
		if !strings.Contains(log, "agent ESCAPED: "+e.name+"\n") {
			t.Errorf("%q fails even with no sandbox", e.name)
		}
	}
}
