package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A clone's git folders are written as files. `git clone` would copy other tasks' branches, and none of the user's settings.

// carriedSetting matches the user's git settings that a clone gets: who they are, and how files are converted, compared and merged.
var carriedSetting = text.LazyRegexp(`^((user|author|committer)\.(name|email)|(filter|merge|diff|i18n)\..+|remote\..+\.(url|fetch|promisor|partialclonefilter)|` +
	`core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|whitespace|quotepath|commentchar))$`)

// urlCredentials matches the user and password in a URL. Over HTTP, the user's name may be a token.
var urlCredentials = text.LazyRegexp(`^(https?://)[^/]*@|^(\w+://)[^/:]*:[^/]*@`)

var configEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// configEntry returns one setting as a section of a config file.
func configEntry(key, value string) string {
	section, rest, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(rest, '.'); dot >= 0 {
		section, rest = section+` "`+configEscaper.Replace(rest[:dot])+`"`, rest[dot+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, rest, configEscaper.Replace(value))
}

// createGitDir writes the daemon's git folder, with its HEAD at a commit. refs is in the format of packed-refs.
func (t *Tree) createGitDir(ctx context.Context, head, refs string) error {
	r := t.repo
	settings, err := r.paths(ctx, r.root, "config", "--list", "-z")
	if err != nil {
		return err
	}
	config, last, partial := configEntry("core.repositoryformatversion", "0"), map[string]string{}, false
	if t.source.objectFormat != "sha1" {
		config = configEntry("core.repositoryformatversion", "1") + configEntry("extensions.objectformat", t.source.objectFormat)
	}
	for _, setting := range settings {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		last[key], partial = value, partial || strings.HasSuffix(key, ".promisor")
		if carriedSetting().MatchString(key) {
			config += configEntry(key, urlCredentials().ReplaceAllString(value, "$1$2"))
		}
	}
	if !r.hasIdentity() {
		config += configEntry("user.name", "claude-flow") + configEntry("user.email", "claude-flow@localhost")
	}
	if partial {
		if err := r.fetchMissing(ctx, head); err != nil {
			return err
		}
	}
	files := map[string]string{
		"HEAD": head + "\n", "packed-refs": refs, "objects/info/alternates": t.source.objects() + "\n",
		"info/user-ignore": r.userFile(last["core.excludesfile"], "ignore"), "info/user-attributes": r.userFile(last["core.attributesfile"], "attributes"),
		"config": config + configEntry("core.bare", "false") +
			configEntry("core.excludesFile", t.gitPath("info/user-ignore")) + configEntry("core.attributesFile", t.gitPath("info/user-attributes")),
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := os.ReadFile(filepath.Join(t.source.commonDir, name)); err == nil {
			files[name] = string(content)
		}
	}
	if err := os.MkdirAll(t.private, 0o700); err != nil {
		return err
	}
	return writeGitDir(t.private, "git", files)
}

// createAgentGitDir replaces the checkout's .git with a copy of the daemon's, which is on the task's branch at head.
func (t *Tree) createAgentGitDir(head string) error {
	own, err := os.OpenRoot(t.gitPath(""))
	if err != nil {
		return err
	}
	defer own.Close()
	files := map[string]string{"objects/info/alternates": t.source.objects() + "\n" + t.gitPath("objects") + "\n"}
	for _, name := range []string{"HEAD", "config", "packed-refs", "index", "shallow", "info/exclude", "info/attributes", "MERGE_HEAD", "MERGE_MSG"} {
		if content, err := own.ReadFile(name); err == nil {
			files[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if t.branch != "" {
		files["HEAD"], files["refs/heads/"+t.branch] = "ref: refs/heads/"+t.branch+"\n", head+"\n"
	}
	return writeGitDir(t.top, ".git", files)
}

// writeGitDir replaces the git folder name in parent. It follows no symlink out of parent.
func writeGitDir(parent, name string, files map[string]string) error {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	for _, dir := range []string{"refs/heads", "refs/tags", "objects/pack", "info", "hooks"} {
		err = errors.Join(err, root.MkdirAll(filepath.Join(name, dir), 0o755))
	}
	for file, content := range files {
		path := filepath.Join(name, file)
		err = errors.Join(err, root.MkdirAll(filepath.Dir(path), 0o755), root.WriteFile(path, []byte(content), 0o644))
	}
	return err
}
