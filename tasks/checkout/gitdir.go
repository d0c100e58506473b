package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// A clone's git folders are written as files. `git clone` would copy other tasks' branches, and none of the user's settings.

// cloneSetting matches the user's settings that a clone needs, besides those that sandbox.SafeGitSettings allows.
var cloneSetting = text.LazyRegexp(`^(core\.(filemode|symlinks)|remote\..+\.(url|fetch|promisor|partialclonefilter))$`)

// commandSetting matches the filters and merge drivers. The daemon's git needs each, even one that has a password in it.
var commandSetting = text.LazyRegexp(`^(filter\..+\.(clean|smudge|process)|merge\..+\.driver)$`)

// urlCredentials matches the user and password in a URL. Over HTTP, the user's name may be a token.
var urlCredentials = text.LazyRegexp(`^(https?://)[^/]*@|^(\w+://)[^/:]*:[^/]*@`)

// agentConfigFile, in the private folder, is the config of the agent's .git.
const agentConfigFile = "agent-config"

// cloneSettings are the user's settings as a clone gets them.
type cloneSettings struct {
	agent, daemon []sandbox.GitSetting
	// excludesFile and attributesFile are the user's own, if the settings name them.
	excludesFile, attributesFile string
	partial                      bool
}

func (t *Tree) readSettings(ctx context.Context) (s cloneSettings, err error) {
	list, err := t.repo.git(ctx, t.repo.root, "config", "--list", "-z")
	if err != nil {
		return s, err
	}
	s.agent = sandbox.SafeGitSettings(list)
	add := func(key, value string) { s.agent = append(s.agent, sandbox.GitSetting{Key: key, Value: value}) }
	var commands []sandbox.GitSetting
	for entry := range strings.SplitSeq(list, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		switch {
		case key == "core.excludesfile":
			s.excludesFile = value
		case key == "core.attributesfile":
			s.attributesFile = value
		case cloneSetting().MatchString(key):
			add(key, urlCredentials().ReplaceAllString(value, "$1$2"))
			s.partial = s.partial || strings.HasSuffix(key, ".promisor")
		case commandSetting().MatchString(key):
			commands = append(commands, sandbox.GitSetting{Key: key, Value: value})
		}
	}
	for _, command := range commands {
		// The agent's git must fail without a filter that it may not see, or it would commit what that encrypts in the clear.
		if strings.HasPrefix(command.Key, "filter.") && !slices.Contains(s.agent, command) {
			add(strings.TrimSuffix(command.Key, filepath.Ext(command.Key))+".required", "true")
		}
	}
	if t.source.objectFormat == "sha1" {
		add("core.repositoryformatversion", "0")
	} else {
		add("core.repositoryformatversion", "1")
		add("extensions.objectformat", t.source.objectFormat)
	}
	if !t.repo.hasIdentity() {
		add("user.name", "claude-flow")
		add("user.email", "claude-flow@localhost")
	}
	// The user's repository may be on a disk of another kind.
	_, caseMatters := os.Stat(t.top + strings.ToUpper(privateSuffix))
	add("core.ignorecase", strconv.FormatBool(caseMatters == nil))
	add("core.bare", "false")
	add("core.excludesFile", t.gitPath("info/user-ignore"))
	add("core.attributesFile", t.gitPath("info/user-attributes"))
	s.daemon = slices.Concat(s.agent, commands)
	return s, nil
}

// createGitDir writes the daemon's git folder, with its HEAD at a commit. refs is in the format of packed-refs.
func (t *Tree) createGitDir(ctx context.Context, head, refs string) error {
	if err := os.MkdirAll(t.private, 0o700); err != nil {
		return err
	}
	settings, err := t.readSettings(ctx)
	if t.partial = settings.partial; err == nil {
		err = t.fetchMissing(ctx, head)
	}
	if err != nil {
		return err
	}
	files := map[string]string{
		"HEAD": head + "\n", "packed-refs": refs, "objects/info/alternates": t.source.objects() + "\n", "config": sandbox.FormatGitSettings(settings.daemon),
		"info/user-ignore": t.repo.userFile(settings.excludesFile, "ignore"), "info/user-attributes": t.repo.userFile(settings.attributesFile, "attributes"),
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := readIn(t.source.commonDir, name); err == nil {
			files[name] = content
		}
	}
	if err := os.WriteFile(filepath.Join(t.private, agentConfigFile), []byte(sandbox.FormatGitSettings(settings.agent)), 0o600); err != nil {
		return err
	}
	return writeGitDir(t.private, "git", files)
}

// createAgentGitDir replaces the checkout's .git with a copy of the daemon's, which is on the task's branch at head.
func (t *Tree) createAgentGitDir(head string) error {
	config, err := os.ReadFile(filepath.Join(t.private, agentConfigFile))
	if err != nil {
		return err
	}
	files := map[string]string{"config": string(config), "objects/info/alternates": t.source.objects() + "\n" + t.gitPath("objects") + "\n"}
	for _, name := range []string{"HEAD", "packed-refs", "index", "shallow", "info/exclude", "info/attributes", "MERGE_HEAD", "MERGE_MSG"} {
		if content, err := readIn(t.gitPath(""), name); err == nil {
			files[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if t.branch != "" {
		files["HEAD"], files["refs/heads/"+t.branch] = "ref: refs/heads/"+t.branch+"\n", head+"\n"
	}
	return writeGitDir(t.top, ".git", files)
}

// readIn reads a plain file in a folder that a sandboxed process may have written. It follows no symlink out of dir.
func readIn(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a pipe would block
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", file.Name())
	}
	content, err := io.ReadAll(file)
	return string(content), err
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
