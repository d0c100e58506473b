package checkout

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// The content of Git LFS files travels only between the user's repository and its remotes, outside the sandbox. A clone reads it from there.
// An agent may have written any .lfsconfig, in this task or in one that has landed, so only git's own settings say where it travels to.

const (
	lfsFilter = "lfs"
	// lfsObjects is where a git folder has the content of Git LFS files.
	lfsObjects = "lfs/objects"
)

// withoutLFSDownloads are the settings with which a file whose content is not here is checked out as its pointer.
var withoutLFSDownloads = [][2]string{{"lfs.url", "file://" + os.DevNull}, {"lfs.skipdownloaderrors", "true"}}

// lfsSettings are the user's.
type lfsSettings struct {
	// Installed says that git has the filter, and the daemon finds git-lfs. Skip says that the user checks out pointers.
	Installed, Skip bool
	// Storage is lfs.storage, as an absolute path.
	Storage string
}

// store returns the folder that has the user's content.
func (l lfsSettings) store(s source) string {
	return filepath.Join(cmp.Or(l.Storage, filepath.Join(s.commonDir, "lfs")), "objects")
}

func lfsObjectName(id string) string { return filepath.Join(id[:2], id[2:4], id) }

var lfsPointer = text.LazyRegexp(`^version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n$`)

// lfsPointerID returns the SHA-256 of the content that a blob stands for, or "" if it is no pointer.
func lfsPointerID(blob string) string {
	if parts := lfsPointer().FindStringSubmatch(blob); parts != nil {
		return parts[1]
	}
	return ""
}

// isDeadPointer reports whether a blob is a pointer that is new to the user's repository, and whose content that lacks. No history with it could be pushed.
func (t *Tree) isDeadPointer(ctx context.Context, l lfsSettings, blob string) bool {
	id, r := lfsPointerID(blob), t.repo
	if id == "" {
		return false
	}
	if _, err := os.Stat(filepath.Join(l.store(t.source), lfsObjectName(id))); err == nil {
		return false
	}
	name, err := r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: strings.NewReader(blob)}, "hash-object", "--stdin")
	return err != nil || !r.hasObject(ctx, name)
}

// lfs runs git-lfs on the user's repository. It is given a work tree with an empty .lfsconfig, or it would read the user's, or that in HEAD.
func (r *Repo) lfs(ctx context.Context, s source, args ...string) (string, error) {
	dir, err := os.MkdirTemp("", "claude-flow-lfs")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, ".lfsconfig"), nil, 0o600); err != nil {
		return "", err
	}
	return r.run(ctx, gitCall{dir: dir, env: append(slices.Clip(r.env), "GIT_DIR="+s.commonDir, "GIT_WORK_TREE="+dir)},
		append([]string{"-c", "lfs.allowincompletepush=false", "-c", "lfs.fetchrecentalways=false", "lfs"}, args...)...)
}

// hasProgram reports whether git would find a program.
func (r *Repo) hasProgram(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(r.getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func (r *Repo) getenv(name string) string { return text.Getenv(r.env, name) }

func (r *Repo) usesLFS(ctx context.Context, s source, commit string) bool {
	if _, err := os.Stat(filepath.Join(s.commonDir, lfsObjects)); err == nil {
		return true
	}
	rules, _ := r.filterRulesAt(ctx, commit) // the commit may be only in a checkout
	return slices.Contains(rules.names(), lfsFilter)
}

var lfsListing = text.LazyRegexp(`(?m)^([0-9a-f]{64}) [*-] (.*)$`)

// missingLFS returns the files whose content the user's repository lacks: those of one commit, or those that change between two.
func (t *Tree) missingLFS(ctx context.Context, l lfsSettings, commits ...string) (paths []string, err error) {
	out, err := t.repo.lfs(ctx, t.source, append([]string{"ls-files", "--long"}, commits...)...)
	for _, file := range lfsListing().FindAllStringSubmatch(out, -1) {
		if _, err := os.Stat(filepath.Join(l.store(t.source), lfsObjectName(file[1]))); err != nil {
			paths = append(paths, file[2])
		}
	}
	return paths, err
}

// downloadLFS asks each remote in turn for a commit's content, until missingLFS finds nothing. It returns what is still missing, and why.
// The last of commits is the one to download.
func (t *Tree) downloadLFS(ctx context.Context, l lfsSettings, commits ...string) (missing []string, cause error) {
	if missing, cause = t.missingLFS(ctx, l, commits...); len(missing) == 0 {
		return nil, cause
	}
	commit := commits[len(commits)-1]
	for _, remote := range t.repo.remotes(ctx) {
		if _, err := t.repo.lfs(ctx, t.source, "fetch", remote, commit); cause == nil {
			cause = cmp.Or(t.repo.checkLFSAddress(ctx, t.source, remote, commit), err)
		}
		if still, err := t.missingLFS(ctx, l, commits...); err == nil {
			if missing = still; len(missing) == 0 {
				return nil, nil
			}
		}
	}
	return missing, cause
}

// fetchLFS has the user's repository get the content of a commit's files. It tells the log which will be pointers.
func (t *Tree) fetchLFS(ctx context.Context, l lfsSettings, commit string) error {
	if !l.Installed || l.Skip || !t.repo.usesLFS(ctx, t.source, commit) || !t.repo.Has(ctx, commit) {
		return nil
	}
	missing, cause := t.downloadLFS(ctx, l, commit)
	if cause != nil {
		fmt.Fprintf(t.log, "cannot fetch Git LFS content: %v\n", cause)
	}
	if len(missing) == 0 {
		return nil
	}
	Warn(t.log, "these Git LFS files are pointers, since their content is not here: %s", text.Head(strings.Join(missing, ", "), 1000))
	// The pool reuses files only under the same settings, and a later task may be able to get the content.
	config, err := readIn(t.gitPath(""), "config")
	if err != nil {
		return err
	}
	return writeIn(t.gitPath(""), "config", fmt.Sprintf("%s# pointers: %q\n", config, missing))
}

// checkLFSContent returns the work's failure if a merge brings a pointer whose content neither the user's repository nor a remote has.
func (t *Tree) checkLFSContent(ctx context.Context, l lfsSettings, from, to string) error {
	if !l.Installed || !t.repo.usesLFS(ctx, t.source, to) {
		return nil
	}
	missing, cause := t.downloadLFS(ctx, l, from, to)
	if len(missing) == 0 {
		return cause
	}
	// A file that is only moved loses nothing, and one without the filter is not meant as a pointer.
	filters, err := t.attributeOf(ctx, "filter", missing)
	if err != nil {
		return err
	}
	old, err := t.repo.lfs(ctx, t.source, "ls-files", "--long", from)
	if err != nil {
		return err
	}
	missing = slices.DeleteFunc(missing, func(name string) bool {
		pointer, _ := readStartIn(t.top, name, startLength)
		return filters[name] != lfsFilter || strings.Contains(old, lfsPointerID(pointer))
	})
	if len(missing) == 0 {
		return nil
	}
	message := "the work has Git LFS pointers whose content cannot be found: " + text.Head(strings.Join(missing, ", "), 1000) + ". Write the files themselves, or remove them"
	if cause != nil {
		message += " (" + cause.Error() + ")"
	}
	return &tasks.Error{Kind: tasks.KindVerify, Message: message}
}

// checkLFSAddress returns an error if a commit's .lfsconfig names a server that git's own settings neither name nor overrule.
func (r *Repo) checkLFSAddress(ctx context.Context, s source, remote, commit string) error {
	const addresses = `^(lfs\.(push)?url|remote\..*\.lfs(push)?url)$`
	entries, _ := r.paths(ctx, r.root, "config", "-z", "--no-includes", "--blob", commit+":.lfsconfig", "--get-regexp", addresses) // most have no such file
	if len(entries) == 0 {
		return nil
	}
	if _, err := r.git(ctx, r.root, "config", "--get-regexp", addresses); err == nil {
		return nil
	}
	endpoints, _ := r.lfs(ctx, s, "env")
	for _, entry := range entries {
		key, address, _ := strings.Cut(entry, "\n")
		if (strings.HasPrefix(key, "lfs.") || strings.HasPrefix(key, "remote."+remote+".")) && !strings.Contains(endpoints, "="+address+" (") {
			return fmt.Errorf(".lfsconfig names a server that is not used, since an agent can write that file; if it is yours, run `git config %s %s`",
				shellQuote(key), shellQuote(text.FirstLine(address, 200)))
		}
	}
	return nil
}

// pushLFS sends a remote the content of the Git LFS files that some commits have, and that it lacks.
func (r *Repo) pushLFS(ctx context.Context, remote string, commits []string) error {
	s, err := r.readSource(ctx)
	if err != nil {
		return err
	}
	if content, _ := os.ReadDir(filepath.Join(s.commonDir, lfsObjects)); len(content) == 0 && !r.hasProgram("git-lfs") {
		return nil // there is nothing here to send
	}
	if filepath.IsAbs(remote) {
		remote = "file://" + remote
	}
	for _, commit := range commits {
		if !r.usesLFS(ctx, s, commit) {
			continue
		}
		args := []string{"push", remote, commit}
		unconfirmed := r.checkLFSAddress(ctx, s, remote, commit)
		if unconfirmed != nil { // the content would go where no clone looks for it
			args = append(args, "--dry-run")
		}
		out, err := r.lfs(ctx, s, args...)
		if err != nil { // git-lfs names the files that it lacks on stdout
			return fmt.Errorf("cannot push the content of its Git LFS files: %w %s", err, text.Head(strings.Join(strings.Fields(out), " "), 300))
		}
		if unconfirmed != nil && out != "" {
			return fmt.Errorf("cannot push the content of its Git LFS files: %w", unconfirmed)
		}
	}
	return nil
}
