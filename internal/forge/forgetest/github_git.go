package forgetest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// refuseHook is a proc-receive hook, the only kind that can choose the reason that git prints. It gets the pushes to protected branches.
const refuseHook = `#!/bin/sh
packet() { size=$((0x$(head -c 4))); [ "$size" -gt 0 ] && line=$(head -c $((size - 4)) | tr -d '\0'); }
while packet; do :; done
printf '000eversion=1\n0000'
while packet; do refs="$refs ${line##* }"; done
for ref in $refs; do
	printf 'error: GH006: Protected branch update failed for %s.\n\n- Changes must be made through a pull request.\n' "$ref" >&2
	answer="ng $ref protected branch hook declined"
	printf '%04x%s' $((${#answer} + 4)) "$answer"
done
printf 0000
`

// bareRepository is the repository behind the stand-in for GitHub.
type bareRepository struct {
	t         testing.TB
	root, dir string
}

func newBareRepository(t testing.TB) *bareRepository {
	root := t.TempDir()
	b := &bareRepository{t: t, root: root, dir: filepath.Join(root, owner, repository+".git")}
	testkit.Write(t, b.dir, "hooks/proc-receive", refuseHook)
	b.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
	b.git("config", "receive.autogc", "false")
	return b
}

func (b *bareRepository) run(dir string, args ...string) (string, error) {
	command := exec.Command("git", append([]string{"-c", "user.name=GitHub", "-c", "user.email=noreply@example.com", "-c", "maintenance.auto=false"}, args...)...)
	command.Dir, command.Env = dir, gitEnviron(b.root)
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %q: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// git fails the test on an error but does not stop it, since handlers call it too.
func (b *bareRepository) git(args ...string) string {
	out, err := b.run(b.dir, args...)
	if err != nil {
		b.t.Error(err)
	}
	return out
}

// branches returns the commit of each branch.
func (b *bareRepository) branches() map[string]string {
	commits := map[string]string{}
	for line := range strings.Lines(b.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits[name] = commit
	}
	return commits
}

// merge lands a commit on a branch, and returns the branch's new commit. As on GitHub, no style fast-forwards.
func (b *bareRepository) merge(base, head, style, message string) (string, error) {
	steps, known := map[string][][]string{
		"merge":  {{"merge", "--no-ff", "-m", message, head}},
		"squash": {{"merge", "--squash", head}, {"commit", "--allow-empty", "-m", message}},
		"rebase": {{"rebase", "--force-rebase", base, head}},
	}[style]
	if !known {
		return "", fmt.Errorf("no style of merging is called %q", style)
	}
	clone := b.t.TempDir()
	b.git("clone", "--quiet", "--shared", "--branch", base, ".", clone)
	for _, step := range steps {
		if _, err := b.run(clone, step...); err != nil {
			return "", err
		}
	}
	b.git("fetch", "--quiet", clone, "HEAD:refs/heads/"+base)
	return b.branches()[base], nil
}

// serveGit serves the repository. Anyone may fetch, and a push needs the token or the owner's password.
func (g *githubServer) serveGit(w http.ResponseWriter, r *http.Request) {
	user, secret, _ := r.BasicAuth()
	push := strings.HasSuffix(r.URL.Path, "/git-receive-pack")
	allowed := secret == g.token || user == owner && secret == password
	if !allowed && (push || r.URL.Query().Get("service") == "git-receive-pack") {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
		return
	}
	program, err := exec.LookPath("git")
	if err != nil {
		g.t.Error(err)
		return
	}
	body, err := io.ReadAll(r.Body) // package cgi takes no chunked request
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: g.repo.root,
		Env: append(gitEnviron(g.repo.root), "GIT_PROJECT_ROOT="+g.repo.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=someone"),
	}
	if !push {
		backend.ServeHTTP(w, r)
		return
	}
	// The pusher gets its answer only once the pull requests have followed.
	defer g.lock()()
	answer := httptest.NewRecorder()
	backend.ServeHTTP(answer, r)
	g.followBranches()
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the pusher may have gone
}
