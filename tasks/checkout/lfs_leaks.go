package checkout

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
)

// The content of a Git LFS file is pushed with the commit that points at it, so a secret in the content is a secret in the work.

// lfsContentFile returns where the user's repository has the content with an id, if it does.
func (r *Repo) lfsContentFile(ctx context.Context, id string) (string, error) {
	commonDir, err := r.commonDir(ctx)
	storage, _ := r.git(ctx, r.root, "config", "lfs.storage") // most have none
	return filepath.Join(expandPath(commonDir, cmp.Or(storage, "lfs")), "objects", lfsObjectName(id)), err
}

// scanLFS is Scan for the content with an id. Content that is not here cannot be pushed from here.
func (r *Repo) scanLFS(ctx context.Context, known *secret.Set, id string, found func(value, kind string, line int)) error {
	name, err := r.lfsContentFile(ctx, id)
	if err != nil {
		return err
	}
	content, err := os.Open(name)
	if os.IsNotExist(err) {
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
