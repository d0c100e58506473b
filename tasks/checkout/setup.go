package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/checkout/setupcache"
)

// setUpFilesFile, in the private folder, holds Tree.setUpFiles.
const setUpFilesFile = "setup-files"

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
	failure = t.runOrRestore(ctx, lines, env, log)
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

// ChangedBySetUp returns the committed files that the last set-up changed.
func (t *Tree) ChangedBySetUp() []string {
	done, _ := t.readSetUp() // SetUp has reported a record that it could not write
	return slices.Sorted(maps.Keys(done.Changed))
}

// ReuseSetUp lets SetUp reuse what a command made in another checkout. key stands for the environment, and the checkout must be named for its task's id.
func (t *Tree) ReuseSetUp(key string) { t.setUpKey = key }

func (t *Tree) runOrRestore(ctx context.Context, lines, env []string, log io.Writer) error {
	entries, err := t.paths(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	ran := false
	job := setupcache.Job{
		Lines: lines, Key: t.setUpKey, Top: t.top, Subdir: path.Clean(t.source.prefix), Root: t.repo.root, IsBase: t.commit == t.baseCommit,
		Versions: map[string]string{}, Submodules: map[string]string{}, Spare: &t.baseline.Spare, Log: log,
		Run: func(line string) error {
			ran = true
			return t.run(ctx, line, env, log)
		},
	}
	for _, entry := range entries {
		if version, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(version, submoduleMode) {
			job.Submodules[name] += version
		} else {
			job.Versions[name] += version // a file with conflicts has several
		}
	}
	t.setUpFiles, err = t.repo.setUps.Run(ctx, job)
	if ran { // watching what a command reads makes files look changed to git
		_, _ = t.git(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
		_ = t.agentGit(ctx, "", io.Discard, "git update-index -q --ignore-submodules --unmerged --refresh")
	}
	return cmp.Or(err, writeGob(filepath.Join(t.private, setUpFilesFile), t.setUpFiles))
}

// setUpStamp returns the stamp that a file or folder had when the set-up ended, if the set-up made or changed it. name is a path from the top.
func (t *Tree) setUpStamp(name string) (stamp filetree.Stamp, bySetUp bool) {
	if t.setUpFiles == nil {
		t.setUpFiles = map[string]filetree.Stamp{}
		_ = readGob(filepath.Join(t.private, setUpFilesFile), &t.setUpFiles) // there may have been no set-up
	}
	stamp, bySetUp = t.setUpFiles[strings.TrimSuffix(name, "/")]
	return stamp, bySetUp
}

// madeBySetUp reports whether the set-up made or changed a file or folder, whether or not git ignores it. The work may have changed it since.
func (t *Tree) madeBySetUp(name string) bool {
	_, bySetUp := t.setUpStamp(name)
	return bySetUp
}

// forgetSetUp is for a checkout that no longer has what the set-up made.
func (t *Tree) forgetSetUp() error {
	t.setUpFiles = nil
	return errors.Join(os.RemoveAll(filepath.Join(t.private, setUpFile)), os.RemoveAll(filepath.Join(t.private, setUpFilesFile)))
}

// patternEscaper makes a name a pattern that matches only itself.
var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// excludeForAgent has the agent's git ignore the files that are untracked now, or its `git add -A` would put them in the branch's history.
func (t *Tree) excludeForAgent(ctx context.Context) error {
	if err := t.excludeInSubmodules(ctx); err != nil {
		return err
	}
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
	c := proc.StrictShell(line)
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
