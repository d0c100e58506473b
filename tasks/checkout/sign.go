package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/project"
)

// signTimeout ends a signing program that waits for a touch or a click.
const signTimeout = 10 * time.Second

// Committer makes the commits that land. It signs them if the user's settings say so, and that needs no prompt.
type Committer struct {
	repo *Repo
	sign bool
	// failure is why an earlier commit could not be signed, so that later ones do not wait for the same.
	failure error
}

// NewCommitter reads the user's settings.
func (r *Repo) NewCommitter(ctx context.Context) *Committer {
	return &Committer{repo: r, sign: r.AlwaysSign || r.Signs(ctx)}
}

// Signs reports whether the user has set commit.gpgSign.
func (r *Repo) Signs(ctx context.Context) bool {
	// Every command is given commit.gpgSign=false, which is listed last.
	values, _ := r.git(ctx, r.root, "config", "--type=bool", "--get-all", "commit.gpgSign")
	return strings.HasSuffix(values, "true\nfalse")
}

// Commit returns a new commit with the files of another. It warns in log if that should be signed, and is not.
func (c *Committer) Commit(ctx context.Context, files, message string, parents []string, log io.Writer) (commit string, err error) {
	tree, err := c.repo.TreeID(ctx, files)
	if err != nil {
		return "", fmt.Errorf("cannot make its commit: %w", err)
	}
	if c.sign && c.failure == nil {
		if commit, c.failure = c.repo.commitSigned(ctx, tree, message, parents); c.failure == nil {
			return commit, nil
		}
	}
	if commit, err = c.repo.commitTree(ctx, tree, message, parents...); err != nil {
		return "", fmt.Errorf("cannot make its commit: %w", err)
	}
	if c.sign {
		Warn(log, "its commit is unsigned, although commit.gpgSign is set, since signing failed or would have prompted: %v", c.failure)
	}
	return commit, nil
}

func (r *Repo) commitSigned(ctx context.Context, tree, message string, parents []string) (string, error) {
	listed, _ := r.git(ctx, r.root, "config", "-z", "--get-regexp", `^gpg\.(.*program|ssh\.defaultkeycommand)$`) // it fails if there is none
	gpg := ""
	for entry := range strings.SplitSeq(listed, "\x00") {
		key, program, _ := strings.Cut(entry, "\n")
		if r.namesProjectFile(ctx, program) {
			return "", fmt.Errorf("%s names a file of the project, which an agent may have written", key)
		}
		if key == "gpg.program" || key == "gpg.openpgp.program" {
			gpg = program
		}
	}
	// git passes gpg no options, and gpg's agent would open a window.
	dir, err := os.MkdirTemp("", "claude-flow-sign")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	wrapper := filepath.Join(dir, "gpg")
	script := "#!/bin/sh\nexec " + shellquote.Join(cmp.Or(gpg, "gpg")) + " --batch --no-tty --pinentry-mode error \"$@\"\n"
	if err := os.WriteFile(wrapper, []byte(script), 0o700); err != nil { //nolint:gosec // git runs it
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, signTimeout)
	defer cancel()
	call := gitCall{dir: r.root, env: append(slices.Clip(r.env), "SSH_ASKPASS_REQUIRE=never", "SSH_ASKPASS=false")}
	commit, err := r.run(ctx, call, slices.Concat([]string{"-c", "gpg.openpgp.program=" + wrapper}, r.commitTreeArgs(tree, message, parents), []string{"--gpg-sign"})...)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", fmt.Errorf("the signing program gave no answer in %s", signTimeout)
	}
	return commit, err
}

// namesProjectFile reports whether a word of a command is a path in the user's work tree.
func (r *Repo) namesProjectFile(ctx context.Context, command string) bool {
	return slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		top := r.top(ctx)
		path := expandPath(top, strings.Trim(word, `"'`))
		_, missing := os.Stat(path)
		return missing == nil && project.Within(top, path) && (strings.Contains(word, "/") || word != command)
	})
}
