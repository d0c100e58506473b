package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// setUp is what a worktree's set-up did to it.
type setUp struct {
	// Made is never committed. Changed, which has when each file was written, is committed only if it is written again.
	Made    map[string]bool
	Changed map[string]int64
}

// SetUp runs the lines of orchestrator.worktreeSetup. What they do, such as copying a .env or rewriting a lock file, is no part of the work.
// They run under the sandbox.Policy in ctx, and may read the root too.
func (t *Tree) SetUp(ctx context.Context, lines, env []string, log io.Writer) (failure error) {
	if len(lines) == 0 {
		return nil
	}
	uncancelled := context.WithoutCancel(ctx)
	before, err := t.modified(uncancelled)
	for i := 0; i < len(lines) && failure == nil; i++ {
		fmt.Fprintf(log, "setup: %s\n", lines[i])
		failure = t.run(ctx, lines[i], env, log)
	}
	done := setUp{map[string]bool{}, map[string]int64{}}
	made, madeErr := t.untracked(uncancelled)
	for _, name := range made {
		done.Made[name] = true
	}
	after, afterErr := t.modified(uncancelled)
	for _, name := range after {
		if !slices.Contains(before, name) {
			done.Changed[name] = t.written(name)
		}
	}
	record, _ := json.Marshal(done)
	err = errors.Join(err, madeErr, afterErr, os.WriteFile(filepath.Join(t.private, setUpFile), record, 0o600)) // recorded even after a failure
	return cmp.Or(failure, err, t.excludeForAgent(uncancelled))
}

// patternEscaper makes a name a pattern that matches only itself.
var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// excludeForAgent has the agent's git ignore the files that are untracked now, or its `git add -A` would put them in the branch's history.
func (t *Tree) excludeForAgent(ctx context.Context) error {
	names, err := t.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
	if err != nil || len(names) == 0 {
		return err
	}
	var patterns strings.Builder
	for _, name := range names {
		patterns.WriteString("\n/" + patternEscaper.Replace(name))
	}
	_ = t.agentGit(ctx, patterns.String()+"\n", io.Discard, `cat >>"$GIT_DIR/info/exclude"`) // a .git that set-up has broken commits nothing
	return nil
}

func (t *Tree) readSetUp() (done setUp, err error) {
	record, err := os.ReadFile(filepath.Join(t.private, setUpFile))
	if errors.Is(err, fs.ErrNotExist) { // there was no set-up
		return done, nil
	} else if err != nil {
		return done, err
	}
	err = json.Unmarshal(record, &done)
	return done, err
}

func (t *Tree) run(ctx context.Context, line string, env []string, log io.Writer) error {
	c := proc.Shell(line)
	c.Dir, c.Env = t.Dir, append(slices.Clip(env), "CLAUDE_FLOW_ROOT="+t.repo.root)
	ran, err := proc.Capture(sandbox.With(ctx, sandbox.From(ctx).Reading(t.repo.root)), c, 8<<10, log)
	if err == nil && ran.StatusCode != 0 {
		return fmt.Errorf("`%s` in orchestrator.worktreeSetup %s", text.FirstLine(line, 200), ran.ExitSummary())
	}
	return cmp.Or(err, ctx.Err())
}

// written returns when a file was last written, or 0 if it is not there.
func (t *Tree) written(name string) int64 {
	if info, err := os.Lstat(filepath.Join(t.top, name)); err == nil {
		return info.ModTime().UnixNano()
	}
	return 0
}
