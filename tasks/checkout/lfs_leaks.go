package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
)

// The content of a Git LFS file is pushed with the commit that points at it, so a secret in the content is a secret in the work.

// lfsStore returns the folder that has the user's content.
func (r *Repo) lfsStore(ctx context.Context) (string, error) {
	commonDir, err := r.commonDir(ctx)
	storage, _ := r.git(ctx, r.root, "config", "lfs.storage") // most have none
	return filepath.Join(expandPath(commonDir, cmp.Or(storage, "lfs")), "objects"), err
}

// scanLFS is Scan for the content with an id. Content that is not here cannot be pushed from here.
func (r *Repo) scanLFS(ctx context.Context, known *secret.Set, id string, found func(value, kind string, line int)) error {
	store, err := r.lfsStore(ctx)
	if err != nil {
		return err
	}
	content, err := os.OpenInRoot(store, lfsObjectName(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Close()
	return known.Scan(content, found)
}

// peekLFSPointer returns the id in a blob that is a pointer, or "", and the whole blob to be read again.
func peekLFSPointer(blob *io.LimitedReader) (id string, whole io.Reader, err error) {
	if blob.N > startLength {
		return "", blob, nil
	}
	content, err := io.ReadAll(blob)
	return lfsPointerID(string(content)), io.LimitReader(strings.NewReader(string(content)), int64(len(content))), err
}

// withoutLFSLeaksOf drops the leaks in Git LFS content that a base has too: as that very content, or in its version of the file.
func (r *Repo) withoutLFSLeaksOf(ctx context.Context, base string, known *secret.Set, leaks Leaks) Leaks {
	held := map[string][]string{} // by path
	return slices.DeleteFunc(leaks, func(l Leak) bool {
		if l.lfsID == "" {
			return false
		}
		if _, scanned := held[l.file.path]; !scanned {
			held[l.file.path] = nil
			pointer, _ := r.git(ctx, r.root, "cat-file", "blob", base+":"+l.file.path) // the file may be new
			if id := lfsPointerID(pointer + "\n"); id != "" {
				_ = r.scanLFS(ctx, known, id, func(value, _ string, _ int) { held[l.file.path] = append(held[l.file.path], value) }) // in doubt, it is a leak
			}
		}
		return slices.Contains(held[l.file.path], l.value) || len(r.NotIn(ctx, base, []string{l.lfsID})) == 0
	})
}

// redactLFS stores the content of a pointer with its secrets replaced, and returns the pointer to that. It returns any other blob as it is.
func (r *Repo) redactLFS(ctx context.Context, blob string, replacer *strings.Replacer) (string, error) {
	id := lfsPointerID(blob)
	if id == "" {
		return blob, nil
	}
	store, err := r.lfsStore(ctx)
	if err != nil {
		return "", err
	}
	content, err := readIn(store, lfsObjectName(id))
	if errors.Is(err, fs.ErrNotExist) { // the secret is in the file's name
		return blob, nil
	} else if err != nil {
		return "", err
	}
	redacted := replacer.Replace(content)
	id = fmt.Sprintf("%x", sha256.Sum256([]byte(redacted)))
	version, _, _ := strings.Cut(blob, "\n")
	return fmt.Sprintf("%s\noid sha256:%s\nsize %d\n", version, id, len(redacted)), copyVerified(strings.NewReader(redacted), filepath.Join(store, lfsObjectName(id)))
}
