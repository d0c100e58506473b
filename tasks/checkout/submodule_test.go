package checkout_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

const taskBranch = checkout.BranchPrefix + "task"

// gitServer serves the repositories in a folder over HTTP. Those whose names begin with "private" need a login.
type gitServer struct {
	dir, url         string
	requests, logins atomic.Int32
}

func serveGit(t *testing.T) *gitServer {
	t.Helper()
	s := &gitServer{dir: t.TempDir()}
	backend := &cgi.Handler{
		Path: filepath.Join(testkit.Git(t, s.dir, "--exec-path"), "git-http-backend"), Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			s.logins.Add(1)
		} else if strings.HasPrefix(r.URL.Path, "/private") {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// commit commits files to one of the server's repositories, and returns the commit.
func (s *gitServer) commit(t *testing.T, name string, files ...string) string {
	t.Helper()
	dir := filepath.Join(s.dir, name)
	testkit.OK(t, os.MkdirAll(dir, 0o755))
	testkit.Commit(t, dir, files...)
	testkit.Git(t, dir, "config", "http.receivepack", "true")
	return testkit.Git(t, dir, "rev-parse", "HEAD")
}

func (s *gitServer) addSubmodule(t *testing.T, dir, name string) {
	t.Helper()
	testkit.Git(t, dir, "submodule", "add", "--quiet", s.url+"/"+name, name)
	testkit.Git(t, dir, "commit", "--quiet", "-m", "Add "+name)
}

// withSubmodule returns a repository with the submodule lib, which has lib.txt, and the folder of the user's copy.
func withSubmodule(t *testing.T) (repo *checkout.Repo, server *gitServer, lib string) {
	t.Helper()
	slow(t)
	repo, server = open(t), serveGit(t)
	server.commit(t, "lib", "lib.txt", "lib\n")
	server.addSubmodule(t, repo.Root(), "lib")
	return repo, server, filepath.Join(repo.Root(), "lib")
}

// withNestedSubmodule is withSubmodule where lib has the submodule inner.
func withNestedSubmodule(t *testing.T) (repo *checkout.Repo, server *gitServer, lib string) {
	t.Helper()
	repo, server, lib = withSubmodule(t)
	server.commit(t, "inner", "inner.txt", "inner\n")
	server.addSubmodule(t, filepath.Join(server.dir, "lib"), "inner")
	testkit.Git(t, lib, "pull", "--quiet")
	testkit.Git(t, lib, "submodule", "update", "--quiet", "--init")
	testkit.Git(t, repo.Root(), "commit", "--quiet", "-am", "Update lib")
	return repo, server, lib
}

// cloneWithoutSubmodules returns a clone in which no submodule is initialised.
func cloneWithoutSubmodules(t *testing.T, repo *checkout.Repo) *checkout.Repo {
	t.Helper()
	root := t.TempDir()
	testkit.Git(t, root, "clone", "--quiet", repo.Root(), ".")
	return openAt(t, root)
}

// runIn has an agent run a script on a branch, and returns what that printed.
func runIn(t *testing.T, repo *checkout.Repo, branch, script string) string {
	t.Helper()
	tree := begin(t, repo, branch)
	out := shell(t, tree, `git() { command git -c user.name=a -c user.email=a@example.com "$@"; }; `+script)
	testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", io.Discard), tree.Remove()))
	return out
}

func landBranch(t *testing.T, repo *checkout.Repo, branch string) {
	t.Helper()
	candidate, err := repo.PlanMerge(t.Context(), branch, "", "", base)
	testkit.OK(t, err)
	tree, conflicts, err := repo.BuildMerge(t.Context(), filepath.Base(branch), "Merge", base, &candidate, io.Discard)
	testkit.OK(t, err)
	if len(conflicts) > 0 {
		t.Fatalf("conflicts in %q", conflicts)
	}
	testkit.OK(t, errors.Join(tree.Remove(), repo.Land(t.Context(), base, alone(candidate))))
}

func gitlink(t *testing.T, repo *checkout.Repo, revision string) string {
	t.Helper()
	return testkit.Git(t, repo.Root(), "rev-parse", revision+":lib")
}

func filesOf(t *testing.T, dir, revision string) string {
	t.Helper()
	return strings.Join(strings.Fields(testkit.Git(t, dir, "ls-tree", "-r", "--name-only", revision)), " ")
}

func TestSubmodulesAreThereWithoutTheNetwork(t *testing.T) {
	repo, server, _ := withNestedSubmodule(t)
	before := server.requests.Load()
	testkit.Equal(t, runIn(t, repo, taskBranch, `cat lib/lib.txt lib/inner/inner.txt
		git submodule status --recursive 2>&1 | grep -c '^ '
		git submodule update --init --recursive 2>/dev/null; git status --porcelain; git -C lib log --format=%s -1`), "lib\ninner\n2\nAdd inner")
	testkit.Equal(t, server.requests.Load(), before)
	testkit.Equal(t, repo.Tip(t.Context(), taskBranch), repo.Tip(t.Context(), "main"))
}

func TestWorkInASubmoduleIsKeptHoweverItWasLeft(t *testing.T) {
	for name, script := range map[string]string{
		"uncommitted":        "echo new > lib/new.txt",
		"committed":          "cd lib; echo new > new.txt; git add -A; git commit -qm mine",
		"committed in both":  "cd lib; git checkout -qb topic; echo new > new.txt; git add -A; git commit -qm mine; cd ..; git commit -qam mine",
		"without its .git":   "echo new > lib/new.txt; rm -rf lib/.git",
		"without either":     "echo new > lib/new.txt; rm -rf lib/.git .git",
		"absorbed":           "git submodule -q absorbgitdirs; cd lib; echo new > new.txt; git add -A; git commit -qm mine",
		"moved":              "echo new > lib/new.txt; mkdir deps; git mv lib deps/lib",
		"moved without git":  "echo new > lib/new.txt; mv lib other; git config -f .gitmodules submodule.lib.path other",
		"amended after link": "cd lib; echo old > new.txt; git add -A; git commit -qm mine; git -C .. commit -qam mine; echo new > new.txt; git commit -qam mine --amend",
	} {
		t.Run(name, func(t *testing.T) {
			repo, _, lib := withSubmodule(t)
			runIn(t, repo, taskBranch, script)
			testkit.Git(t, lib, "gc", "--quiet", "--prune=now")
			for line := range strings.Lines(testkit.Git(t, repo.Root(), "log", "--format=", "--raw", "--no-abbrev", taskBranch)) {
				if fields := strings.Fields(line); fields[1] == "160000" {
					testkit.Git(t, lib, "cat-file", "-e", fields[3])
				}
			}
			testkit.Equal(t, filesOf(t, lib, taskBranch), "lib.txt new.txt")
			testkit.Equal(t, testkit.Git(t, repo.Root(), "status", "--porcelain"), "")
			testkit.Equal(t, runIn(t, repo, taskBranch, "git submodule -q foreach cat new.txt 2>/dev/null"), "new")
		})
	}
}

func TestWorkInANestedSubmoduleOutlivesACrashAndReachesTheUser(t *testing.T) {
	repo, _, lib := withNestedSubmodule(t)
	shell(t, begin(t, repo, taskBranch), "echo edited > lib/inner/inner.txt")
	testkit.OK(t, repo.RecoverWorktree(t.Context(), "task", taskBranch))
	testkit.Write(t, lib, "lib.txt", "the user's")
	landBranch(t, repo, taskBranch)
	testkit.Equal(t, testkit.Git(t, lib, "rev-parse", "HEAD"), gitlink(t, repo, "main"))
	testkit.Equal(t, testkit.Git(t, lib, "status", "--porcelain"), " M lib.txt")
	testkit.Equal(t, testkit.Git(t, filepath.Join(lib, "inner"), "show", "HEAD:inner.txt"), "edited")
}

func TestLandingLeavesTheUsersEditInASubmodule(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	runIn(t, repo, taskBranch, "echo agent > lib/lib.txt")
	file := testkit.Write(t, lib, "lib.txt", "the user's")
	landBranch(t, repo, taskBranch)
	content, err := os.ReadFile(file)
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "the user's")
}

func TestWarningsOfASubmoduleGoToTheLandingThatMovesIt(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	var landings checkout.Landings
	var logs [3]strings.Builder
	onto := repo.Tip(t.Context(), "main")
	for i, script := range []string{"touch before", "echo agent > lib/lib.txt", "touch after"} {
		runIn(t, repo, taskBranch, script)
		commit := repo.Tip(t.Context(), taskBranch)
		landings, onto = append(landings, checkout.Landing{MergeCandidate: checkout.MergeCandidate{Onto: onto, Commit: commit}, Log: &logs[i]}), commit
	}
	testkit.Write(t, lib, "lib.txt", "the user's")
	testkit.OK(t, repo.Land(t.Context(), base, landings))
	testkit.Has(t, logs[1].String(), "which only you have", "cannot update the submodule lib", "git submodule update")
	testkit.Equal(t, logs[0].String()+logs[2].String(), "")
}

func TestAnEmbeddedCopyAndALinkedWorkTreesAreUsed(t *testing.T) {
	repo, server, _ := withSubmodule(t)
	own := filepath.Join(repo.Root(), "own")
	testkit.OK(t, os.Mkdir(own, 0o755))
	testkit.Commit(t, own, "own.txt", "own\n")
	testkit.Git(t, repo.Root(), "submodule", "add", "--quiet", server.url+"/absent", "own")
	testkit.Git(t, repo.Root(), "commit", "--quiet", "-m", "Add own")
	linked := t.TempDir()
	testkit.Git(t, repo.Root(), "worktree", "add", "--quiet", "--detach", linked)
	testkit.Git(t, linked, "submodule", "update", "--quiet", "--init", "lib")
	before := server.requests.Load()
	testkit.Equal(t, runIn(t, openAt(t, linked), taskBranch, "cat lib/lib.txt own/own.txt; touch lib/new own/new"), "lib\nown")
	testkit.Equal(t, filesOf(t, own, taskBranch), "new own.txt")
	landBranch(t, repo, taskBranch) // in the main work tree, whose copy of lib lacks the commit
	testkit.Equal(t, testkit.Git(t, repo.Root(), "status", "--porcelain"), "")
	testkit.Equal(t, server.requests.Load(), before)
}

func TestAGitlinkIsMovedToAnUpstreamCommit(t *testing.T) {
	repo, server, _ := withSubmodule(t)
	newer := server.commit(t, "lib", "lib.txt", "newer\n")
	runIn(t, repo, "by-index", "git update-index --cacheinfo 160000,"+newer+",lib")
	testkit.Equal(t, gitlink(t, repo, "by-index"), newer)
	newest := server.commit(t, "lib", "lib.txt", "newest\n")
	for _, repo := range []*checkout.Repo{repo, cloneWithoutSubmodules(t, repo)} {
		runIn(t, repo, taskBranch, "git -C lib pull -q origin main")
		testkit.Equal(t, gitlink(t, repo, taskBranch), newest)
	}
	runIn(t, repo, "unknown", "git update-index --cacheinfo 160000,"+strings.Repeat("1", 40)+",lib")
	testkit.Equal(t, gitlink(t, repo, "unknown"), gitlink(t, repo, "main"))
}

func TestASubmoduleThatTheUserLacksIsFetchedOnceAndAnEditIsKeptAside(t *testing.T) {
	origin, server, _ := withNestedSubmodule(t)
	testkit.Git(t, origin.Root(), "config", "--file", ".gitmodules", "submodule.lib.url", "../lib")
	testkit.Git(t, origin.Root(), "commit", "--quiet", "-am", "Make it relative")
	repo := cloneWithoutSubmodules(t, origin)
	testkit.Git(t, repo.Root(), "remote", "set-url", "origin", strings.Replace(server.url, "//", "//user:password@", 1)+"/app")
	testkit.Equal(t, runIn(t, repo, "first", "cat lib/inner/inner.txt"), "inner")
	before := server.requests.Load()
	tree := begin(t, repo, taskBranch)
	testkit.Equal(t, server.requests.Load(), before)
	testkit.Write(t, tree.Dir, "lib/inner/inner.txt", "edited")
	finish(t, tree, "lib/lib.txt", "edited\n")
	testkit.Equal(t, gitlink(t, repo, taskBranch), gitlink(t, repo, "main"))
	patches, _ := filepath.Glob(filepath.Dir(tree.Dir) + "-kept/task/*/lib.patch")
	testkit.Equal(t, len(patches), 1)
	testkit.Equal(t, tree.Refused()[0].Name, "lib/inner/")
	testkit.Equal(t, tree.Refused()[1].KeptAt, patches[0])
	testkit.Equal(t, testkit.Git(t, filepath.Join(origin.Root(), "lib"), "apply", "--numstat", patches[0]), "1\t1\tlib.txt")
	testkit.Equal(t, server.logins.Load(), 0)
}

func TestOnlyTheUsersOwnAddressIsFetchedWithTheirCredentials(t *testing.T) {
	repo, server, lib := withSubmodule(t)
	other := serveGit(t)
	unreachable := other.commit(t, "private", "private.txt", "x")
	for _, dir := range []string{repo.Root(), lib} {
		testkit.Git(t, dir, "config", "http.extraHeader", "Authorization: Bearer dummy")
		testkit.Git(t, dir, "config", "credential.helper", "!f() { echo username=a; echo password=dummy; }; f")
	}
	testkit.Git(t, repo.Root(), "config", "--file", ".gitmodules", "submodule.lib.url", other.url+"/private")
	for commit, want := range map[string]string{server.commit(t, "lib", "lib.txt", "newer\n"): ".git lib.txt", unreachable: ""} {
		testkit.Git(t, repo.Root(), "update-index", "--cacheinfo", "160000,"+commit+",lib", ".gitmodules")
		testkit.Git(t, repo.Root(), "commit", "--quiet", "-m", "As earlier work left it")
		var log strings.Builder
		tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: commit, Branch: "at-" + commit, Base: base}, &log)
		testkit.OK(t, err)
		testkit.Equal(t, shell(t, tree, "echo $(ls -A lib)"), want)
		testkit.Equal(t, strings.Contains(log.String(), "git submodule update --init"), want == "")
		testkit.OK(t, tree.Remove())
	}
	testkit.Equal(t, server.logins.Load() > 0, true)
	testkit.Equal(t, other.requests.Load() > 0, true)
	testkit.Equal(t, other.logins.Load(), 0)
}

func TestTheLFSContentOfAnAddressThatAnAgentWroteIsNotFetchedWithCredentials(t *testing.T) {
	m, server := newMachine(t, "git-lfs"), serveGit(t)
	m.sh("dep", lfsShop+"git clone -q --bare . "+server.dir+"/dep")
	repo := m.open("shop", "git lfs install --skip-repo; git init -q; git commit -q --allow-empty -m First")
	m.work(repo, "task", "GIT_LFS_SKIP_SMUDGE=1 git submodule -q add "+server.url+"/dep dep")
	m.sh("shop", "git config --global http.extraHeader 'Authorization: Bearer dummy'")
	testkit.Equal(t, m.work(repo, "task", "ls dep"), "old.bin")
	testkit.Equal(t, server.logins.Load(), 0)
}

func TestWorkInASubmoduleTakesItsLFSContentAlong(t *testing.T) {
	m := newMachine(t, "git-lfs")
	m.sh("lib", lfsShop+pushAll)
	repo := m.open("shop", `git init -q --bare ../hub.git; git init -q; git remote add origin ~/hub.git
		git -c protocol.file.allow=always submodule -q add ~/origin.git lib; git commit -qm First`)
	testkit.Equal(t, m.work(repo, "task", "cat lib/old.bin; echo new > lib/new.bin"), "old")
	testkit.OK(t, errors.Join(m.land(repo, "task", base), repo.Push(t.Context(), "origin", "task")))
	testkit.Equal(t, m.sh("shop", "cat lib/new.bin"), "new")
	testkit.Equal(t, m.sh("fresh", "git -c protocol.file.allow=always clone -q --recurse-submodules -b task ~/hub.git . >/dev/null; cat lib/new.bin"), "new")
}

func TestASubmoduleThatIsNotToBeUpdatedStaysEmptyAndWhatIsPutThereIsKept(t *testing.T) {
	origin, server, _ := withSubmodule(t)
	testkit.Git(t, origin.Root(), "config", "--file", ".gitmodules", "submodule.lib.update", "none")
	testkit.Git(t, origin.Root(), "commit", "--quiet", "-am", "Leave lib out")
	repo, before := cloneWithoutSubmodules(t, origin), server.requests.Load()
	tree := begin(t, repo, taskBranch)
	testkit.Equal(t, shell(t, tree, "ls -A lib"), "")
	testkit.Equal(t, finish(t, tree, "lib/new.txt", "new"), repo.Tip(t.Context(), "main"))
	kept, _ := filepath.Glob(filepath.Dir(tree.Dir) + "-kept/task/*/lib/new.txt")
	testkit.Equal(t, len(kept), 1)
	testkit.Equal(t, server.requests.Load(), before)
}

func TestTheLimitsHoldInASubmoduleButNotForItsUpstream(t *testing.T) {
	repo, server, lib := withSubmodule(t)
	upstream := server.commit(t, "lib", "large", strings.Repeat("x", 2000), ".gitignore", "notes\n")
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: taskBranch, Base: base, Limits: checkout.Limits{FileBytes: 1000}}, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, tree.Begin())
	shell(t, tree, "cd lib; git pull -q origin main; cat large large > dump; echo kept > notes; touch new; git add -A; git commit -qm mine")
	finish(t, tree, "b.txt", "b")
	testkit.Equal(t, filesOf(t, lib, taskBranch), ".gitignore large lib.txt new")
	testkit.Equal(t, testkit.Git(t, lib, "rev-parse", taskBranch+"~"), upstream)
	testkit.Equal(t, len(tree.Refused()), 1)
	testkit.Equal(t, tree.Refused()[0].Name, "lib/dump")
	for _, name := range []string{"dump", "notes"} {
		_, err := os.Stat(filepath.Join(filepath.Dir(tree.Refused()[0].KeptAt), name))
		testkit.OK(t, err)
	}
}

func TestSubmodulesAreAddedAndDeleted(t *testing.T) {
	repo, server, _ := withSubmodule(t)
	server.commit(t, "dep", "dep.txt", "dep\n")
	add := "git submodule -q add " + server.url + "/dep dep"
	for name, c := range map[string]struct{ script, files, entries string }{
		"served":     {add, ".gitmodules a.txt dep lib", "lib dep"},
		"edited":     {add + "; touch dep/new", ".gitmodules a.txt dep/dep.txt dep/new lib", "lib"},
		"local":      {"git init -q web; cd web; touch w; git add w; git commit -qm w; cd ..; git submodule -q add ./web web", ".gitmodules a.txt lib web/w", "lib"},
		"removed":    {"git rm -q lib; git rm -qf .gitmodules", "a.txt", ""},
		"deleted":    {"rm -rf lib", "a.txt", ""},
		"deinit":     {"git submodule -q deinit lib", ".gitmodules a.txt lib", "lib"},
		"vendored":   {"git rm -q --cached lib; rm -rf lib/.git; git add lib", "a.txt lib/lib.txt", ""},
		"symlink":    {"mv lib real; rm -rf real/.git; ln -s real lib", "a.txt lib real/lib.txt", ""},
		"traversing": {"git config -f .gitmodules submodule.../x.path ../x", ".gitmodules a.txt lib", "lib"},
	} {
		t.Run(name, func(t *testing.T) {
			runIn(t, repo, name, c.script)
			testkit.Equal(t, filesOf(t, repo.Root(), name), c.files)
			testkit.Equal(t, runIn(t, repo, name, `echo $(grep -s '^.submodule "[a-z]*"' .gitmodules | cut -d'"' -f2)`), c.entries)
		})
	}
}

func TestASubmodulesCommitsArePushedFirst(t *testing.T) {
	repo, server, _ := withNestedSubmodule(t)
	remote := t.TempDir()
	testkit.Git(t, remote, "init", "--quiet", "--bare")
	testkit.Git(t, repo.Root(), "remote", "add", "origin", remote)
	runIn(t, repo, taskBranch, "echo edited > lib/inner/inner.txt")

	testkit.Git(t, filepath.Join(server.dir, "inner"), "config", "http.receivepack", "false")
	err := repo.Push(t.Context(), "origin", taskBranch)
	testkit.Equal(t, err != nil && strings.Contains(err.Error(), "submodule inner, which could not be pushed"), true)
	testkit.Equal(t, testkit.Git(t, remote, "for-each-ref"), "")

	testkit.Git(t, filepath.Join(server.dir, "inner"), "config", "http.receivepack", "true")
	testkit.OK(t, repo.Push(t.Context(), "origin", taskBranch))
	fresh := t.TempDir()
	testkit.Git(t, fresh, "clone", "--quiet", "--recurse-submodules", "--branch", taskBranch, remote, ".")
	testkit.Equal(t, testkit.Git(t, filepath.Join(fresh, "lib/inner"), "show", "HEAD:inner.txt"), "edited")
	testkit.Equal(t, testkit.Git(t, filepath.Join(server.dir, "lib"), "branch", "--format=%(refname:short)"), taskBranch+"\nmain")
}

func TestIgnoredSourceInASubmoduleIsNamedAndCanThenBeAdded(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	tree := begin(t, repo, taskBranch)
	shell(t, tree, "cd lib; echo local > .gitignore; mkdir local; echo 'package local' > local/new.go")
	testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", io.Discard), tree.Clean(t.Context())))
	names, _ := tree.IgnoredSource(nil)
	testkit.Equal(t, names, []string{"lib/local/new.go"})
	testkit.Equal(t, shell(t, tree, "echo $(ls -A lib); git status --porcelain"), ".git .gitignore lib.txt")
	testkit.OK(t, tree.Release(t.Context()))

	tree = begin(t, repo, taskBranch)
	tree.PutBack(io.Discard)
	shell(t, tree, "git -C lib add -f local/new.go")
	finish(t, tree, "b.txt", "b")
	testkit.Equal(t, filesOf(t, lib, taskBranch), ".gitignore lib.txt local/new.go")
}
