package checkout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/document"
)

// Objects leave a sandbox only as a pack, which the receiver checks as it would a stranger's push.

// packArgs pack what the revisions on stdin need, less what the repository only borrows, and what a partial clone has left on its remote.
var packArgs = []string{"pack-objects", "--quiet", "--revs", "--local", "--exclude-promisor-objects", "--window=0", "--stdout"}

func revisions(wanted []string, known string) string {
	return strings.Join(wanted, "\n") + "\n^" + known + "\n"
}

// transfer has write make a pack, and unpacks it with a call.
func (t *Tree) transfer(ctx context.Context, write func(pack io.Writer) error, receiver gitCall) error {
	pack, err := os.CreateTemp(t.private, "pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	os.Remove(pack.Name())
	if err := write(pack); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	receiver.stdin = pack
	_, err = t.repo.run(ctx, receiver, "unpack-objects", "-q", "--strict")
	return err
}

// takeAgentObjects copies objects from the agent's repository to the daemon's, which has the commit known.
func (t *Tree) takeAgentObjects(ctx context.Context, wanted []string, known string) error {
	return t.transfer(ctx, func(pack io.Writer) error {
		return t.agentGit(ctx, revisions(wanted, known), pack, `exec git "$@"`, packArgs...)
	}, t.call())
}

// export copies commits to the user's repository, which has the commit known.
func (t *Tree) export(ctx context.Context, commits []string, known string) error {
	if err := t.checkEncrypted(ctx, commits, known); err != nil {
		return err
	}
	if err := t.exportLFS(); err != nil {
		return err
	}
	err := t.transfer(ctx, func(pack io.Writer) error {
		call := t.call()
		call.stdin, call.stdout = strings.NewReader(revisions(commits, known)), pack
		_, err := t.repo.run(ctx, call, packArgs...)
		return err
	}, gitCall{dir: t.repo.root, env: t.repo.env})
	if err != nil || !t.isMerge() {
		return err
	}
	return t.checkMerge(ctx, known, commits[0])
}

// exportLFS copies the content of new Git LFS files, of which commits hold only the SHA-256, to the user's repository.
func (t *Tree) exportLFS() error {
	store := t.filters().LFS.store(t.source)
	return errors.Join(copyLFSObjects(t.top, ".git", store), copyLFSObjects(t.private, "git", store))
}

// copyLFSObjects copies from a git folder in parent.
func copyLFSObjects(parent, gitDir, store string) error {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), gitDir+"/"+lfsObjects, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || len(entry.Name()) != 2*sha256.Size || !objectID().MatchString(entry.Name()) {
			return nil // most repositories have no such folder
		}
		target := filepath.Join(store, lfsObjectName(entry.Name()))
		if _, err := os.Stat(target); err == nil {
			return nil
		}
		file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return copyVerified(file, target)
	})
}

var errWrongContent = errors.New("the content does not match its name")

// copyVerified writes target unless the content's SHA-256 differs from its name.
func copyVerified(content io.Reader, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	err := document.Replace(target, 0o644, func(out io.Writer) error {
		sum := sha256.New()
		if _, err := io.Copy(io.MultiWriter(out, sum), content); err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) != filepath.Base(target) {
			return errWrongContent
		}
		return nil
	})
	if errors.Is(err, errWrongContent) {
		return nil
	}
	return err
}
