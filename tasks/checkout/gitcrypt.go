package checkout

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// git-crypt has a filter for each key, and finds the keys in the git folder. A locked repository has neither, and so checks out ciphertext.

const gitCryptKeys = "git-crypt/keys"

func isGitCrypt(filter string) bool {
	return filter == "git-crypt" || strings.HasPrefix(filter, "git-crypt-")
}

func isEncrypted(start string) bool {
	return start == "" || strings.HasPrefix(start, "\x00GITCRYPT\x00")
}

func isGitCryptKey(start string) bool { return strings.HasPrefix(start, "\x00GITCRYPTKEY") }

// readGitCryptKeys returns the user's keys, by their paths in a git folder. A linked work tree may have been unlocked by itself.
func (r *Repo) readGitCryptKeys(ctx context.Context, commonDir string) map[string]string {
	own, _ := r.git(ctx, r.root, "rev-parse", "--absolute-git-dir") // without it, the filter says that it has no key
	keys := map[string]string{}
	for _, dir := range []string{commonDir, own} {
		entries, _ := os.ReadDir(filepath.Join(dir, gitCryptKeys))
		for _, entry := range entries {
			name := gitCryptKeys + "/" + entry.Name()
			if key, err := readIn(dir, name); err == nil && isGitCryptKey(key) {
				keys[name] = key
			}
		}
	}
	return keys
}

// gitCryptKeyForms returns the user's keys, raw and as the lines of `base64` and `xxd -p`, if one of some commits uses git-crypt.
func (r *Repo) gitCryptKeyForms(ctx context.Context, commits []string) (forms []string) {
	uses := slices.ContainsFunc(commits, func(commit string) bool {
		rules, err := r.filterRulesAt(ctx, commit)
		return err != nil || slices.ContainsFunc(rules.names(), isGitCrypt)
	})
	if !uses {
		return nil
	}
	commonDir, _ := r.commonDir(ctx) // without it, those of the work tree are still found
	for _, key := range r.readGitCryptKeys(ctx, commonDir) {
		forms = append(forms, key)
		for line := 1; (line+1)*57 <= len(key); line++ { // the first line is much the same in every key
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(key[line*57:][:57])))
		}
		for line := 2; (line+1)*30 <= len(key); line++ {
			forms = append(forms, hex.EncodeToString([]byte(key[line*30:][:30])))
		}
	}
	return forms
}

// gitCryptMerge merges three versions in the clear, given the commands that decrypt and encrypt. Without it, any two changes to a file would conflict.
// Its conflict markers are those that Unresolved looks for.
const gitCryptMerge = `d="$(git rev-parse --git-dir)/merge.$$"; mkdir "$d" || exit; trap 'rm -r "$d"' EXIT
decrypt() { [ ! -s "$1" ] || %s <"$1"; }
decrypt %%A >"$d/A" && decrypt %%O >"$d/O" && decrypt %%B >"$d/B" || exit 1
git merge-file -L HEAD -L base -L "$(git hash-object --no-filters %%B)" "$d/A" "$d/O" "$d/B"; conflicts=$?
%s <"$d/A" >"$d/merged" && cat "$d/merged" >%%A && [ $conflicts = 0 ]`

// addGitCrypt gives a clone a filter of git-crypt's. The agent's git needs the key, or it could not even tell which files have changed.
func (s *cloneSettings) addGitCrypt(name string, f filterCommands) {
	s.add("filter."+name+".clean", f.clean)
	s.add("filter."+name+".smudge", f.smudge)
	s.add("diff."+name+".textconv", "cat") // which is given the files in the clear
	s.add("merge."+name+".driver", fmt.Sprintf(gitCryptMerge, f.smudge, f.clean))
}

// checkEncrypted returns an error if some commits have a file in the clear that should be encrypted, and that the user's repository has not seen.
func (t *Tree) checkEncrypted(ctx context.Context, commits []string, known string) error {
	if !slices.ContainsFunc(t.filters().Names, isGitCrypt) {
		return nil
	}
	files, err := t.newFiles(ctx, commits, known)
	for _, file := range files {
		if (isGitCryptKey(file.start) || isGitCrypt(file.filter) && !isEncrypted(file.start)) && !t.repo.hasObject(ctx, file.blob) {
			return fmt.Errorf("%s would be stored without git-crypt's encryption; take it out of the worktree", file.path)
		}
	}
	return err
}

// gitCryptHeaderBytes is how much longer a file is once encrypted.
const gitCryptHeaderBytes = 22

// encryptedFiles are the files of the checkout's commit that it has decrypted.
type encryptedFiles struct {
	// bySize has them by their size in the clear. gone has, by path, the start of each that the work has deleted or moved.
	bySize map[int64][]addedFile
	gone   map[string]string
}

func (t *Tree) encryptedFiles(ctx context.Context, record filterRecord) (files encryptedFiles, err error) {
	if !slices.ContainsFunc(record.Configured, isGitCrypt) {
		return files, nil
	}
	entries, err := t.paths(ctx, "ls-tree", "-r", "-z", "--long", t.commit)
	if err != nil {
		return files, err
	}
	var paths []string
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	filters, err := t.attributeOf(ctx, "filter", paths)
	files = encryptedFiles{map[int64][]addedFile{}, map[string]string{}}
	for i, path := range paths {
		if filter := filters[path]; isGitCrypt(filter) && slices.Contains(record.Configured, filter) {
			file, size := addedFile{path: path}, int64(0)
			if _, err := fmt.Sscanf(entries[i], "%s blob %s %d", &file.mode, &file.blob, &size); err == nil && size > gitCryptHeaderBytes {
				files.bySize[size-gitCryptHeaderBytes] = append(files.bySize[size-gitCryptHeaderBytes], file)
				if _, missing := os.Lstat(filepath.Join(t.top, path)); missing != nil {
					files.gone[path] = t.decryptStart(ctx, file)
				}
			}
		}
	}
	return files, err
}

// originalOf returns the path of the encrypted file that another is a copy of, or was moved from and then edited, or "".
// Attributes go by name, so such a file may have left its encryption behind.
func (t *Tree) originalOf(ctx context.Context, encrypted encryptedFiles, size int64, start string) string {
	for _, file := range encrypted.bySize[size] {
		if start != "" && t.decryptStart(ctx, file) == start {
			return file.path
		}
	}
	for path, original := range encrypted.gone {
		shared := 0
		for line := range strings.Lines(original) {
			if strings.Contains(start, strings.TrimSuffix(line, "\n")) {
				shared += len(line)
			}
		}
		if 2*shared > len(original) {
			return path
		}
	}
	return ""
}

// decryptStart returns the first startLength bytes of a file in the clear, or nothing if git cannot decrypt it.
func (t *Tree) decryptStart(ctx context.Context, file addedFile) string {
	var content strings.Builder
	call := t.call()
	call.stdout = &content
	if _, err := t.repo.run(ctx, call, "cat-file", "--filters", "--path="+file.path, file.blob); err != nil {
		return ""
	}
	return content.String()[:min(content.Len(), startLength)]
}

// userHasFile reports whether the user's repository has stored a file of the checkout as it is, as when they have decrypted it themselves.
func (t *Tree) userHasFile(ctx context.Context, name string) bool {
	blob, err := t.git(ctx, "hash-object", "--no-filters", "--", name)
	return err == nil && t.repo.hasObject(ctx, blob)
}

// checkStillEncrypted returns the work's failure if a merge takes git-crypt's attribute from files. Nobody could check them out in the clear any more.
func (t *Tree) checkStillEncrypted(ctx context.Context, record filterRecord) error {
	if !slices.ContainsFunc(record.Names, isGitCrypt) {
		return nil
	}
	paths, err := t.paths(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	var lost []string
	for _, name := range slices.DeleteFunc(record.Names, func(name string) bool { return !isGitCrypt(name) }) {
		encrypted, err := t.attributeOf(ctx, baseMacro(name), paths)
		if err != nil {
			return err
		}
		files := slices.Sorted(maps.Keys(encrypted))
		filters, err := t.attributeOf(ctx, "filter", files)
		if err != nil {
			return err
		}
		lost = append(lost, slices.DeleteFunc(files, func(file string) bool { return filters[file] == name })...)
	}
	if len(lost) == 0 {
		return nil
	}
	return &tasks.Error{Kind: tasks.KindVerify, Message: "the work takes git-crypt's attribute from " + text.Head(strings.Join(lost, ", "), 1000) +
		". Put it back in .gitattributes; only the user may stop encrypting a file"}
}
