package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// The cache has a repository for each address that a submodule was fetched from. It gets nothing but what that address served,
// and anyone could fetch the same: git runs in the sandbox, with no credentials, over protocols that use none by themselves.

// submoduleCacheSuffix names the cache's folder, which is beside that of the checkouts.
const submoduleCacheSuffix = "-submodules"

// cacheURLKey is the setting that has a cache's address. As a remote, that would be asked for Git LFS content with the user's credentials.
const cacheURLKey = "claude-flow.url"

const originBranches = "+refs/heads/*:refs/remotes/origin/*"

// networkVariables are all that a fetch into the cache has of the daemon's environment.
var networkVariables = []string{"PATH", "*_proxy", "*_PROXY", "SSL_CERT_*", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_EXEC_PATH"}

// fetchToCache returns the cache of an address once that has a commit.
func (r *Repo) fetchToCache(ctx context.Context, url, commit string) (submoduleCopy, error) {
	dir := filepath.Join(r.trees+submoduleCacheSuffix, fmt.Sprintf("%.12x", sha256.Sum256([]byte(url))))
	cache := submoduleCopy{GitDir: dir, Cached: true}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return cache, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return cache, err
	}
	defer lock.Close()
	if !cache.exists() {
		if err := createCache(dir, url, commit); err != nil {
			return cache, fmt.Errorf("cannot make a cache for submodules: %w", err)
		}
	}
	call, options := r.anonymousCall(ctx, dir)
	git := func(args ...string) error {
		_, err := r.run(ctx, call, append(options, args...)...)
		return err
	}
	hasCommit := func() error { return git("rev-list", "--quiet", "--objects", commit, "--not", "--all") }
	if hasCommit() == nil {
		return cache, nil
	}
	err := git("fetch", "--quiet", "--force", "--tags", "--", url, originBranches)
	if err == nil && hasCommit() != nil {
		err = cmp.Or(git("fetch", "--quiet", "--", url, commit+":refs/fetched/"+commit), hasCommit())
	}
	if err != nil {
		return cache, fmt.Errorf("%s does not serve it without credentials (%w)", urlCredentials().ReplaceAllString(url, "$1$2"), err)
	}
	return cache, nil
}

func createCache(dir, url, commit string) error {
	config := "[core]\n\trepositoryformatversion = 0\n"
	if len(commit) == 2*sha256.Size {
		config = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	config += sandbox.FormatGitSettings([]sandbox.GitSetting{{Key: cacheURLKey, Value: url}})
	if err := writeGitDir(filepath.Dir(dir), filepath.Base(dir), map[string]string{"config": config}); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o644) // last, as it says that the cache exists
}

// cacheOrigin returns the settings that make a cache's address the origin of a clone.
func (r *Repo) cacheOrigin(ctx context.Context) []sandbox.GitSetting {
	return []sandbox.GitSetting{{Key: "remote.origin.url", Value: r.ownURL(ctx)}, {Key: "remote.origin.fetch", Value: originBranches}}
}

// anonymousCall is how git runs on a cache. Of the user's settings, its options have only those that say how hosts are reached.
func (r *Repo) anonymousCall(ctx context.Context, dir string) (call gitCall, options []string) {
	call = gitCall{dir: dir, policy: r.sandbox().Policy().Writing(dir), env: []string{
		"GIT_DIR=" + dir, "HOME=" + dir, "TMPDIR=" + dir, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=https:http:git", "GIT_TERMINAL_PROMPT=0", "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=60", "LC_ALL=C",
	}}
	for _, variable := range proc.FilterEnv(r.env, nil, nil) {
		if name, _, _ := strings.Cut(variable, "="); proc.NameMatches(name, networkVariables) {
			call.env = append(call.env, variable)
		}
	}
	list, _ := r.git(ctx, r.root, "config", "--list", "-z") // most hosts are reached without any
	for _, setting := range sandbox.SafeGitSettings(list) {
		if strings.HasPrefix(setting.Key, "http.") || strings.HasPrefix(setting.Key, "url.") {
			options = append(options, "-c", setting.Key+"="+setting.Value)
		}
		if strings.HasSuffix(setting.Key, ".sslcainfo") || strings.HasSuffix(setting.Key, ".sslcapath") {
			call.policy = call.policy.Reading(setting.Value)
		}
	}
	return call, options
}
