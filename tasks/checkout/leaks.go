package checkout

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Secrets says what a task's commits may not add.
type Secrets struct {
	// Known is set on the machine that looks for them.
	Known *secret.Set `json:"-"`
	// Allowed are the digests of the values that the user has said are no secrets.
	Allowed []string
}

// Leak is a secret that a commit adds.
type Leak struct {
	// Place says where it is, and Kind what it is. Neither shows it.
	Place, Kind string
	Digest      string
	// Remains says that the newest commit's files have it, and not only the history.
	Remains bool

	commit, value string
	file          addedFile
	// lfsID is set if file is a Git LFS pointer, and the secret is in the content behind it.
	lfsID string
	// inSubmodule is set if file is a gitlink, and the secret is in the commits behind it.
	inSubmodule *submoduleLeak
}

// addedFile is a version of a file that none of its commit's parents has.
type addedFile struct{ path, mode, blob string }

// history is the commits that some work adds, oldest first.
type history struct {
	commits []string
	parents map[string][]string
	// starts are the commits outside it that it builds on.
	starts []string
}

func (r *Repo) history(ctx context.Context, commit string, bases []string) (h history, err error) {
	out, err := r.git(ctx, r.root, slices.Concat([]string{"rev-list", "--topo-order", "--reverse", "--parents", "--boundary", commit, "--not"}, bases, []string{"--"})...)
	h.parents = map[string][]string{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		if start, outside := strings.CutPrefix(ids[0], "-"); outside {
			h.starts = append(h.starts, start)
		} else {
			h.commits, h.parents[ids[0]] = append(h.commits, ids[0]), ids[1:]
		}
	}
	return h, err
}

// FindLeaks returns the secrets in the messages, file names and files of the commits that commit has and bases lack,
// except those that a base holds already. A base is a commit, or an option of git rev-list such as --remotes.
func (r *Repo) FindLeaks(ctx context.Context, s Secrets, commit string, bases ...string) (Leaks, error) {
	own, err := r.findOwnLeaks(ctx, s, commit, bases)
	if err != nil {
		return nil, err
	}
	linked, err := r.findSubmoduleLeaks(ctx, s, commit, bases)
	return append(own, linked...), err
}

func (r *Repo) findOwnLeaks(ctx context.Context, s Secrets, commit string, bases []string) (Leaks, error) {
	h, err := r.history(ctx, commit, bases)
	var leaks Leaks
	if err == nil && len(h.commits) > 0 {
		s.Known = s.Known.With(r.gitCryptKeyForms(ctx, h.starts))
		leaks, err = r.scan(ctx, s.Known, h.commits)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for secrets in the work: %w", err)
	}
	leaks = slices.DeleteFunc(leaks, func(l Leak) bool { return slices.Contains(s.Allowed, l.Digest) })
	for _, base := range slices.Concat(h.starts, bases) {
		if len(leaks) == 0 || strings.HasPrefix(base, "-") {
			continue
		}
		var values []string
		for _, l := range leaks {
			values = append(values, l.value)
		}
		fresh := r.NotIn(ctx, base, values)
		leaks = slices.DeleteFunc(leaks, func(l Leak) bool { return !slices.Contains(fresh, l.value) })
		leaks = r.withoutLFSLeaksOf(ctx, base, s.Known, leaks)
	}
	if len(leaks) == 0 {
		return nil, nil
	}
	entries, err := r.Entries(ctx, commit)
	for i, l := range leaks {
		leaks[i].Remains = l.file.path != "" && entries[l.file.path].ID == l.file.blob
	}
	return leaks, err
}

// scan reads whole files and not patches, so that no attribute or binary content hides a line.
func (r *Repo) scan(ctx context.Context, known *secret.Set, commits []string) (leaks Leaks, err error) {
	added, err := r.addedFiles(ctx, commits)
	if err != nil {
		return nil, err
	}
	objects := slices.Clone(commits)
	for _, files := range added {
		for _, file := range files {
			if file.mode != submoduleMode {
				objects = append(objects, file.blob)
			}
		}
	}
	type finding struct {
		value, kind string
		line        int
	}
	found, lfsIDs := map[string][]finding{}, map[string]string{}
	objects = slices.Compact(slices.Sorted(slices.Values(objects)))
	err = r.readBlobs(ctx, gitCall{dir: r.root, env: r.env}, objects, func(i int, object *io.LimitedReader) error {
		id, seen := objects[i], map[string]bool{}
		note := func(value, kind string, line int) {
			if !seen[value] {
				seen[value], found[id] = true, append(found[id], finding{value, kind, line})
			}
		}
		lfsID, content, err := peekLFSPointer(object)
		if err != nil {
			return err
		}
		if err := known.Scan(content, note); err != nil || lfsID == "" || len(seen) > 0 {
			return err
		}
		lfsIDs[id] = lfsID
		return r.scanLFS(ctx, known, lfsID, note)
	})
	for _, commit := range commits {
		add := func(place, value, kind string, file addedFile) {
			leaks = append(leaks, Leak{Place: place, Kind: kind, Digest: secret.Digest(value), commit: commit, value: value, file: file})
		}
		for _, f := range found[commit] {
			add("the message of the commit "+commit[:12], f.value, f.kind, addedFile{})
		}
		for _, file := range added[commit] {
			shown := known.Mask(file.path)
			if shown != file.path {
				_ = known.Scan(strings.NewReader(file.path), func(value, kind string, _ int) { add("the name of "+shown, value, kind, file) })
			}
			for _, f := range found[file.blob] {
				add(shown+":"+strconv.Itoa(f.line), f.value, f.kind, file)
				leaks[len(leaks)-1].lfsID = lfsIDs[file.blob]
			}
		}
	}
	return leaks, err
}

// addedFiles returns the files that each of the commits adds or changes.
func (r *Repo) addedFiles(ctx context.Context, commits []string) (map[string][]addedFile, error) {
	fields, err := splitNames(r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: linesOf(commits)},
		"diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"))
	if err != nil {
		return nil, err
	}
	added := map[string][]addedFile{}
	for _, diff := range parseRawDiffs(fields) {
		commit := strings.TrimSpace(diff.header)
		for _, f := range diff.files {
			if f.New.Exists() {
				added[commit] = append(added[commit], addedFile{path: f.Name, mode: f.New.Mode, blob: f.New.ID})
			}
		}
	}
	return added, nil
}

func linesOf(lines []string) io.Reader { return strings.NewReader(strings.Join(lines, "\n") + "\n") }

// heldValues remembers which values the files of one commit hold, since that takes reading them all.
type heldValues struct {
	mu     sync.Mutex
	commit string
	held   map[string]bool
}

// NotIn returns those of the values that no file of a revision holds, in its content or its name. In doubt, that is all of them.
func (r *Repo) NotIn(ctx context.Context, revision string, values []string) []string {
	if len(values) == 0 {
		return nil
	}
	commit := r.commit(ctx, r.root, revision)
	if commit == "" {
		return values
	}
	cache := &r.heldValues
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.commit != commit {
		cache.commit, cache.held = commit, map[string]bool{}
	}
	linesIn := func(value string) []string {
		return strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	var unknown, patterns []string
	for _, value := range values {
		if _, known := cache.held[value]; !known {
			unknown, patterns = append(unknown, value), append(patterns, linesIn(value)...)
		}
	}
	if len(patterns) > 0 {
		// grep fails when it finds nothing. The values go by stdin, since any user can read a command's arguments.
		found, _ := r.run(ctx, gitCall{dir: r.top(ctx), env: r.env, stdin: linesOf(slices.Compact(slices.Sorted(slices.Values(patterns))))},
			"grep", "--fixed-strings", "--text", "--only-matching", "-h", "--no-color", "--no-recurse-submodules", "-f", "-", commit, "--")
		names, _ := r.git(ctx, r.root, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
		if ctx.Err() != nil {
			return values
		}
		for _, value := range unknown {
			cache.held[value] = strings.Contains(names, value) || !slices.ContainsFunc(linesIn(value), func(line string) bool { return !strings.Contains(found, line) })
		}
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return cache.held[value] })
}

// Leaks is the error of work that adds secrets.
type Leaks []Leak

// Remaining returns those that the newest commit's files have.
func (leaks Leaks) Remaining() Leaks {
	return slices.DeleteFunc(slices.Clone(leaks), func(l Leak) bool { return !l.Remains })
}

// describe names the first few leaks, of those that remain if any does, and returns the digests of just those.
func (leaks Leaks) describe() (places, digests []string) {
	const limit = 10
	if remaining := leaks.Remaining(); len(remaining) > 0 {
		leaks = remaining
	}
	for i, l := range leaks {
		// Each line of a private key is a leak, and only the first is named.
		if continues := i > 0 && l.Kind == secret.PrivateKey && leaks[i-1].Kind == l.Kind && leaks[i-1].file == l.file; !continues {
			if len(places) == limit {
				return append(places, "and more"), digests
			}
			places = append(places, fmt.Sprintf("%s (%s)", text.Tail(l.Place, 100), l.Kind))
		}
		digests = append(digests, l.Digest)
	}
	return places, digests
}

// Digests identifies the secrets that Error names.
func (leaks Leaks) Digests() []string {
	_, digests := leaks.describe()
	return digests
}

func (leaks Leaks) Error() string {
	places, _ := leaks.describe()
	if len(leaks.Remaining()) == 0 {
		return "the work's history has a secret in " + strings.Join(places, ", ")
	}
	return "the work adds a secret in " + strings.Join(places, ", ")
}

// Failure returns the error with which the work goes back to a task's agent.
func (leaks Leaks) Failure(taskID string) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindVerify, Message: leaks.Error() + ". Take it out of the files, and read it from the environment if it is needed; " +
		"the history is then cleaned for you. If it is no secret, the user can say so: claude-flow tasks allow " + taskID}
}
