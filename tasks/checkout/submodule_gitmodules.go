package checkout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

const gitmodulesFile = ".gitmodules"

// submoduleEntry is a submodule's section of .gitmodules, or of a repository's settings. In a checkout, an agent may have written any of it.
type submoduleEntry struct{ name, path, url, update string }

var submoduleHeader = text.LazyRegexp(`^\[(?i:submodule)\s+"((?:[^"\\]|\\.)*)"\s*\](.*)`)

// parseSubmodules does not ask git, which would refuse a file with conflict markers.
func parseSubmodules(content string) []submoduleEntry {
	var entries []submoduleEntry
	current := -1
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line = strings.TrimSpace(line)
		if header := submoduleHeader().FindStringSubmatch(line); header != nil {
			name := configValue(`"` + header[1] + `"`)
			if current = slices.IndexFunc(entries, func(e submoduleEntry) bool { return e.name == name }); current < 0 {
				current, entries = len(entries), append(entries, submoduleEntry{name: name})
			}
			line = header[2]
		} else if strings.HasPrefix(line, "[") {
			current = -1
		}
		if current < 0 {
			continue
		}
		switch key, value, _ := strings.Cut(line, "="); strings.ToLower(strings.TrimSpace(key)) {
		case "path":
			entries[current].path = configValue(value)
		case "url":
			entries[current].url = configValue(value)
		case "update":
			entries[current].update = configValue(value)
		}
	}
	return entries
}

// unsafe reports whether an entry leads out of the repository, or would pass git an option or a command. Git accepts no commit that has one.
func (e submoduleEntry) unsafe() bool {
	leadsOut := func(path string) bool {
		return filepath.IsAbs(path) || slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return part == ".." || strings.EqualFold(part, ".git") })
	}
	return e.name == "" || leadsOut(e.name) || leadsOut(e.path) || strings.HasPrefix(e.path, "-") || strings.HasPrefix(e.url, "-") || strings.HasPrefix(e.update, "!")
}

// configValue returns a value of git's settings without its quotes, backslashes and comment.
func configValue(written string) string {
	var value strings.Builder
	quoted, escaped := false, false
	for _, c := range []byte(written) {
		switch {
		case escaped:
			escaped = false
			value.WriteByte(c)
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '#' || c == ';'):
			return strings.TrimSpace(value.String())
		default:
			value.WriteByte(c)
		}
	}
	return strings.TrimSpace(value.String())
}

// submodulesIn returns the entries in a file of a folder. A file that cannot be read has none.
func submodulesIn(dir, name string) []submoduleEntry {
	content, _ := readIn(dir, name)
	return parseSubmodules(content)
}

// declaredSubmodules returns the entries of a work tree's .gitmodules that are safe to use.
func declaredSubmodules(top string) []submoduleEntry {
	return slices.DeleteFunc(submodulesIn(top, gitmodulesFile), submoduleEntry.unsafe)
}

// submodulesAt returns the entries that a commit has, by path.
func (r *Repo) submodulesAt(ctx context.Context, commit string) map[string]submoduleEntry {
	content, _ := r.git(ctx, r.root, "cat-file", "blob", commit+":"+gitmodulesFile) // it need not have the file
	entries := map[string]submoduleEntry{}
	for _, e := range slices.DeleteFunc(parseSubmodules(content), submoduleEntry.unsafe) {
		entries[e.path] = e
	}
	return entries
}

// removeSubmoduleEntry takes a section out of the checkout's .gitmodules, and deletes the file if that was all it had.
func (t *Tree) removeSubmoduleEntry(ctx context.Context, name string) {
	if _, err := t.git(ctx, "config", "--file", gitmodulesFile, "--remove-section", "submodule."+name); err != nil {
		return // git ignores an entry that has no gitlink
	}
	if rest, err := readIn(t.top, gitmodulesFile); err == nil && strings.TrimSpace(rest) == "" {
		os.Remove(filepath.Join(t.top, gitmodulesFile))
	}
}

// submoduleURL resolves an address that is relative to the repository's own.
func (r *Repo) submoduleURL(ctx context.Context, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	return joinURL(r.ownURL(ctx), url)
}

// ownURL returns the address that the repository came from, without credentials, or else its folder.
func (r *Repo) ownURL(ctx context.Context) string {
	for _, key := range []string{cacheURLKey, "remote." + r.defaultRemote(ctx) + ".url"} {
		if url, err := r.git(ctx, r.root, "config", "--get", key); err == nil {
			return urlCredentials().ReplaceAllString(url, "$1$2")
		}
	}
	return r.root
}

// joinURL follows git, in which .. also takes the path off an address such as host:path.
func joinURL(base, relative string) string {
	base = strings.TrimRight(base, "/") + "/"
	for {
		if rest, ok := strings.CutPrefix(relative, "./"); ok {
			relative = rest
		} else if rest, ok := strings.CutPrefix(relative, "../"); ok {
			base, relative = base[:strings.LastIndexAny(strings.TrimSuffix(base, "/"), "/:")+1], rest
		} else {
			return base + relative
		}
	}
}

// defaultRemote returns origin, or else the first remote, or "".
func (r *Repo) defaultRemote(ctx context.Context) string {
	if names := r.remotes(ctx); len(names) > 0 {
		return names[0]
	}
	return ""
}
