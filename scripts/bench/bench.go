package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const productModule = "github.com/claudeflow/claude-flow"

type bench struct {
	options
	checkout, self, binary string
	// cache outlives the run. scratch is inside it, since /tmp is often in memory, where an fsync is free.
	cache, scratch string
	corpus         corpus
	npmPeer        func() (npmPeer, error)
}

func newBench(ctx context.Context, o options) (b *bench, err error) {
	b = &bench{options: o}
	b.npmPeer = sync.OnceValues(func() (npmPeer, error) { return installNPMPeer(ctx, b.checkout) })
	if b.checkout, err = output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", productModule)); err != nil {
		return nil, err
	}
	if b.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if b.corpus, err = readCorpus(b.checkout); err != nil {
		return nil, err
	}
	if b.profile != "" {
		if !filepath.IsAbs(b.profile) {
			b.profile = filepath.Join(b.checkout, b.profile)
		}
		if err := os.MkdirAll(b.profile, 0o755); err != nil {
			return nil, err
		}
	}
	if b.cache, err = os.UserCacheDir(); err != nil {
		return nil, err
	}
	b.cache = filepath.Join(b.cache, "claude-flow-bench")
	if err := os.MkdirAll(b.cache, 0o755); err != nil {
		return nil, err
	}
	if b.scratch, err = os.MkdirTemp(b.cache, "run"); err != nil {
		return nil, err
	}
	if err := b.build(ctx); err != nil {
		os.RemoveAll(b.scratch)
		return nil, err
	}
	return b, nil
}

// build makes our binary, and a PATH with no agent CLI on it.
func (b *bench) build(ctx context.Context) error {
	if err := os.Mkdir(filepath.Join(b.scratch, "bin"), 0o755); err != nil {
		return err
	}
	for _, name := range []string{"git", "sh", "sleep", "cat"} {
		path, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(b.scratch, "bin", name)); err != nil {
			return err
		}
	}
	// A stable path for each checkout lets go build skip the link when nothing has changed.
	b.binary = filepath.Join(b.cache, "bin", fmt.Sprintf("%x", sha256.Sum256([]byte(b.checkout)))[:12], "claude-flow")
	_, err := output(exec.CommandContext(ctx, "go", "build", "-C", b.checkout, "-o", b.binary, "./cmd/claude-flow"))
	return err
}

// output runs a command and returns its stdout. An error includes the end of its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, tail(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

func tail(text string) string { return strings.TrimSpace(text[max(0, len(text)-600):]) }
