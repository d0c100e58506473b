package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// A clone's git folders are written as files. `git clone` would copy other tasks' branches, and none of the user's settings.

// agentConfigFile, in the private folder, is the config of the agent's .git.
const agentConfigFile = "agent-config"

// createGitDir writes the daemon's git folder, with its HEAD at a commit. refs is in the format of packed-refs.
func (t *Tree) createGitDir(ctx context.Context, head, refs string) error {
	if err := os.MkdirAll(t.private, 0o700); err != nil {
		return err
	}
	settings, err := t.readSettings(ctx)
	if err != nil {
		return err
	}
	base := cmp.Or(t.baseCommit, head)
	t.partial = settings.partial
	t.repo.deepen(ctx, t.source, head, base)
	if err := t.fetchFiles(ctx, head, base); err != nil {
		return err
	}
	files := map[string]string{
		"HEAD": head + "\n", "packed-refs": refs, "objects/info/alternates": t.source.objects() + "\n",
		"info/user-ignore":     t.repo.userFile(ctx, settings.excludesFile, "ignore"),
		"info/user-attributes": t.repo.userFile(ctx, settings.attributesFile, "attributes"),
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := readIn(t.source.commonDir, name); err == nil {
			files[name] = content
		}
	}
	if err := t.addFilters(ctx, &settings, files, base); err != nil {
		return err
	}
	files["config"] = sandbox.FormatGitSettings(settings.daemon)
	if err := os.WriteFile(filepath.Join(t.private, agentConfigFile), []byte(sandbox.FormatGitSettings(settings.agent)), 0o600); err != nil {
		return err
	}
	if err := writeGitDir(t.private, "git", files); err != nil {
		return err
	}
	if settings.lfs.Storage != "" {
		if err := os.Symlink(settings.lfs.Storage, t.gitPath("info/storage/lfs")); err != nil {
			return err
		}
	}
	return t.fetchLFS(ctx, settings.lfs, head)
}

// addFilters adds to a clone's settings, and to the files of its git folder, what its filters and merge drivers need.
func (t *Tree) addFilters(ctx context.Context, s *cloneSettings, files map[string]string, base string) error {
	rules, err := t.repo.filterRulesAt(ctx, base)
	if err != nil {
		return err
	}
	record := filterRecord{Names: rules.names(), LFS: s.lfs, Included: s.included}
	if err := s.addCommands(ctx, commandRewriter{t, base, &record, files}); err != nil {
		return err
	}
	record.InUse = len(record.Names) > 0 || strings.Contains(files["info/attributes"]+files["info/user-attributes"], "filter=") ||
		slices.ContainsFunc(record.Configured, isGitCrypt)
	if pinned := rules.pinned(t.isMerge()); pinned != "" {
		files["info/attributes"] = pinned + files["info/attributes"]
	}
	if slices.ContainsFunc(record.Configured, isGitCrypt) {
		maps.Copy(files, t.repo.readGitCryptKeys(ctx, t.source.commonDir))
	}
	if s.lfs.Storage != "" { // git-lfs looks for lfs/objects beside each folder that objects are borrowed from
		files["info/storage/objects/info/alternates"] = ""
		files["objects/info/alternates"] += t.gitPath("info/storage/objects") + "\n"
		storage, _ := filepath.EvalSymlinks(s.lfs.Storage) // it need not exist yet
		record.Programs = append(record.Programs, filepath.Join(cmp.Or(storage, s.lfs.Storage), "objects"))
	}
	if slices.Contains(record.Names, lfsFilter) && (!s.lfs.Installed || s.lfs.Skip) {
		Warn(t.log, "Git LFS files are pointers here; to have their content, install git-lfs, and run `git lfs install` without --skip-smudge")
	}
	return t.saveFilters(record)
}

// createAgentGitDir replaces the checkout's .git with a copy of the daemon's, which is on the task's branch at head.
func (t *Tree) createAgentGitDir(head string) error {
	config, err := os.ReadFile(filepath.Join(t.private, agentConfigFile))
	if err != nil {
		return err
	}
	files := map[string]string{"config": string(config)}
	names := []string{"HEAD", "packed-refs", "index", "shallow", "objects/info/alternates", "info/exclude", "info/attributes", "MERGE_HEAD", "MERGE_MSG"}
	keys, _ := os.ReadDir(t.gitPath(gitCryptKeys)) // most have none
	for _, key := range keys {
		names = append(names, gitCryptKeys+"/"+key.Name())
	}
	for _, name := range names {
		if content, err := readIn(t.gitPath(""), name); err == nil {
			files[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	files["objects/info/alternates"] += t.gitPath("objects") + "\n"
	if t.branch != "" {
		files["HEAD"], files["refs/heads/"+t.branch] = "ref: refs/heads/"+t.branch+"\n", head+"\n"
	}
	t.agentGitDir = writtenGitDir{}
	if err := writeGitDir(t.top, ".git", files); err != nil || files["MERGE_HEAD"] != "" {
		return err
	}
	t.agentGitDir = writtenGitDir{head, filetree.Search{}.In(filepath.Join(t.top, ".git"))}
	return filetree.AwaitTick(t.private)
}

// writtenGitDir is a git folder that is at a commit, with no merge open and nothing staged.
type writtenGitDir struct {
	head  string
	files []filetree.File
}

// agentLeftGitAlone reports whether the agent's .git is as the daemon wrote it, so that there is nothing in it to read or to keep.
func (t *Tree) agentLeftGitAlone() bool {
	return t.agentGitDir.head != "" && slices.EqualFunc(t.agentGitDir.files, filetree.Search{}.In(filepath.Join(t.top, ".git")), func(then, now filetree.File) bool {
		return then.Name == now.Name && then.Stamp == now.Stamp && now.Err == nil
	})
}

// readIn reads a plain file in a folder that a sandboxed process may have written. It follows no symlink out of dir.
func readIn(dir, name string) (string, error) { return readStartIn(dir, name, math.MaxInt64) }

// readStartIn is readIn for no more than the first bytes.
func readStartIn(dir, name string, limit int64) (string, error) {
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
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", file.Name())
	}
	var content strings.Builder
	content.Grow(int(min(info.Size(), limit, 64<<20))) // an index takes megabytes
	_, err = io.Copy(&content, io.LimitReader(file, limit))
	return content.String(), err
}

// writeIn replaces a file in a folder that a sandboxed process may have written. It follows no symlink out of dir.
func writeIn(dir, name, content string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.RemoveAll(name), root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644))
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
		path, mode := filepath.Join(name, file), fs.FileMode(0o644)
		if strings.HasPrefix(file, baseScripts) {
			mode = 0o755
		} else if file == secretsFile || strings.HasPrefix(file, gitCryptKeys) {
			mode = 0o600
		}
		err = errors.Join(err, root.MkdirAll(filepath.Dir(path), 0o755), root.WriteFile(path, []byte(content), mode))
	}
	return err
}
