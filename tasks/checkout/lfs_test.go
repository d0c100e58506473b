package checkout_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

var originMain = checkout.Base{Name: "main", Remote: "origin"}

// lfsShop makes a repository, and its bare remote, in which *.bin are LFS files.
const lfsShop = `git lfs install --skip-repo; git init -q --bare ../origin.git; git init -q; git remote add origin ~/origin.git
git lfs track '*.bin'; echo old > old.bin; git add .; git commit -qm First
`

const (
	pushAll        = "git push -q origin main\n"
	cloneNoContent = "GIT_LFS_SKIP_SMUDGE=1 git clone -q ~/origin.git .\n"
	// strayPointer writes a pointer whose content nobody has.
	strayPointer = "echo lost > lost; git lfs pointer --file=lost > lost.bin; rm lost\n"
)

func TestNewLFSContentIsPushedBeforeItsCommits(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", lfsShop+pushAll)
	testkit.Equal(t, m.work(repo, "task", "git status --porcelain; cat old.bin; echo mine > mine.bin; git add .; git commit -qm Mine; echo left > left.bin"), "old")
	m.work(repo, "review", "echo review > review.bin")
	testkit.OK(t, m.land(repo, "task", originMain))
	testkit.OK(t, repo.Push(t.Context(), "origin", "review"))
	testkit.Equal(t, m.sh("fresh", "git clone -q ~/origin.git .; cat *.bin; git checkout -q review; cat review.bin; git ls-files | wc -l"), "left\nmine\nold\nreview\n3")
}

func TestAWorkerGetsTheLFSContentOfAnotherAndOfTheBase(t *testing.T) {
	m := newMachine(t, "git-lfs")
	m.sh("shop", lfsShop+pushAll)
	first, second, ctx := m.open("first", cloneNoContent), m.open("second", cloneNoContent), t.Context()
	for _, branch := range []string{"task", "dependency"} {
		testkit.Equal(t, m.work(first, branch, "cat old.bin; echo "+branch+" > "+branch+".bin"), "old")
		testkit.OK(t, first.Publish(ctx, "origin", branch, "1", first.Tip(ctx, branch)))
	}
	m.sh("shop", "echo moved > moved.bin; git add .; git commit -qm Second; "+pushAll)
	_, err := second.RestoreBranch(ctx, checkout.Secrets{}, "origin", "task", first.Tip(ctx, "task"))
	testkit.OK(t, err)
	testkit.OK(t, second.Fetch(ctx, "origin", first.Tip(ctx, "dependency")))
	tree, _ := m.begin(second, checkout.Plan{Branch: "task", Base: originMain, Bring: []string{first.Tip(ctx, "dependency")}, Refresh: true})
	testkit.Equal(t, m.agent(tree, "cat *.bin; echo last > last.bin"), "dependency\nmoved\nold\ntask")
	m.end(tree)
	testkit.OK(t, m.land(second, "task", originMain))
	testkit.Equal(t, m.sh("fresh", "git clone -q ~/origin.git .; cat *.bin"), "dependency\nlast\nmoved\nold\ntask")
}

func TestARepositoryCanStartToUseLFSAndLandsRealFiles(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", "git lfs install --skip-repo; git init -q; git config lfs.storage ~/storage; git commit -q --allow-empty -m First")
	m.work(repo, "task", "git lfs track '*.bin'; echo new > new.bin")
	testkit.Equal(t, m.work(repo, "task", "cat new.bin"), "new")
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("shop", "ls; cat new.bin; git show main:new.bin | head -c7; git status --porcelain"), "new.bin\nnew\nversion")
}

func TestLFSContentThatIsLostLeavesAPointerAndANote(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", lfsShop+pushAll+strayPointer+"git add .; git commit -qm Second; rm -r .git/lfs/objects")
	testkit.Equal(t, m.work(repo, "task", "cat old.bin; head -c7 lost.bin; git mv lost.bin moved.bin"), "old\nversion")
	testkit.Has(t, m.log.String(), "are pointers, since their content is not here: lost.bin\n")
	testkit.OK(t, m.land(repo, "task", base))
}

func TestAPointerWithoutContentNeitherLandsNorIsPushed(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", lfsShop+pushAll+"git config lfs.allowincompletepush true")
	testkit.Equal(t, m.refusals(repo, strayPointer+"git add .; git commit -qm Mine"), []string{"lost.bin: it is a Git LFS pointer whose content is nowhere"})
	m.sh("shop", "git checkout -q task; "+strayPointer+"git add .; git commit -qm 'By a person'; git checkout -q main 2>/dev/null")
	refused(t, m.land(repo, "task", base), "content cannot be found: lost.bin")
	refused(t, repo.Push(t.Context(), "origin", "task"), "Git LFS", "lost.bin")
	testkit.Equal(t, m.sh("shop", "git log --format=%s main; git ls-remote --heads origin | wc -l"), "First\n1")
}

// lfsServer keeps content in memory, for the user ada alone.
type lfsServer struct {
	url      string
	mu       sync.Mutex
	content  map[string][]byte
	requests int
}

func newLFSServer(t *testing.T) *lfsServer {
	s := &lfsServer{content: map[string][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *lfsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	switch user, _, _ := r.BasicAuth(); {
	case user != "ada":
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPut:
		s.content[path.Base(r.URL.Path)], _ = io.ReadAll(r.Body)
	case r.Method == http.MethodGet:
		_, _ = w.Write(s.content[path.Base(r.URL.Path)])
	case r.URL.Path == "/objects/batch":
		var batch struct {
			Operation string
			Objects   []struct {
				Oid  string
				Size int
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&batch)
		var answers []string
		for _, o := range batch.Objects {
			answers = append(answers, fmt.Sprintf(`{"oid":%q,"size":%d,"actions":{%q:{"href":%q}}}`, o.Oid, o.Size, batch.Operation, "http://"+r.Host+"/"+o.Oid))
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		fmt.Fprintf(w, `{"objects":[%s]}`, strings.Join(answers, ","))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *lfsServer) counts() (requests, files int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests, len(s.content)
}

const credentialHelper = "git config --global credential.helper '!f() { echo username=ada; echo password=dummy; }; f'\n"

func TestLFSUsesTheUsersCredentialsOnlyWithAServerInTheirGitSettings(t *testing.T) {
	m, server := newMachine(t, "git-lfs"), newLFSServer(t)
	m.sh("shop", credentialHelper+lfsShop+"git config -f .lfsconfig lfs.url "+server.url+"; git add .; git commit -qm Server; "+pushAll)
	repo := m.open("worker", cloneNoContent)
	before, _ := server.counts()
	testkit.Equal(t, m.work(repo, "task", "head -c7 old.bin; echo new > new.bin"), "version")
	advice := "git config 'lfs.url' '" + server.url + "'"
	testkit.Has(t, m.log.String(), advice)
	refused(t, m.land(repo, "task", originMain), advice)
	after, _ := server.counts()
	testkit.Equal(t, after, before)

	m.sh("worker", advice)
	other := newLFSServer(t)
	testkit.Equal(t, m.work(repo, "task", "cat old.bin; git config -f .lfsconfig lfs.url "+other.url+"; git config -f .lfsconfig lfs.pushurl "+other.url), "old")
	testkit.OK(t, m.land(repo, "task", originMain))
	_, files := server.counts()
	requests, _ := other.counts()
	testkit.Equal(t, []int{files, requests}, []int{2, 0})
}

func TestLandingAsksNoServerInTheWorksLFSConfig(t *testing.T) {
	m, server := newMachine(t, "git-lfs"), newLFSServer(t)
	repo := m.open("shop", credentialHelper+lfsShop+strayPointer+"git add .; git commit -qm Second")
	m.work(repo, "task", "git config -f .lfsconfig lfs.url "+server.url)
	testkit.OK(t, m.land(repo, "task", base))
	m.work(repo, "next", "cp lost.bin copy.bin")
	testkit.OK(t, m.land(repo, "next", base))
	requests, _ := server.counts()
	testkit.Equal(t, requests, 0)
}

func TestASecretInLFSContentIsFoundUnlessTheBaseHasIt(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", lfsShop+"git config lfs.storage ~/storage; echo in-the-base > edited.bin; echo in-the-base too > moved.bin; git add *ed.bin; git commit -qm Second")
	m.work(repo, "task", "echo more >> edited.bin; mv moved.bin other.bin; printf 'one\n"+password+"' > new.bin")
	leaks, err := repo.FindLeaks(t.Context(), checkout.Secrets{Known: secret.NewSet([]string{password, "in-the-base"})}, "task", "main")
	testkit.OK(t, err)
	testkit.Equal(t, leaks.Error(), "the work adds a secret in new.bin:2 (a value from the environment or a .env file)")
}

func TestAConflictInAnLFSFileStaysOneUntilItIsResolved(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo := m.open("shop", lfsShop)
	m.work(repo, "task", "echo mine > old.bin")
	main := m.sh("shop", "echo theirs > old.bin; git commit -qam Second; git rev-parse HEAD")
	tree, conflicts := m.begin(repo, checkout.Plan{Branch: "task", Refresh: true})
	testkit.Equal(t, conflicts, []string{"old.bin"})
	m.end(tree)
	tree, _ = m.begin(repo, checkout.Plan{Branch: "task"})
	testkit.Equal(t, tree.Unresolved(t.Context(), main, nil), []string{"old.bin"})
	m.agent(tree, "echo both > old.bin")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.Equal(t, len(tree.Unresolved(t.Context(), main, nil)), 0)
	testkit.OK(t, tree.Remove())
}

func TestASecretInLFSContentIsReplacedBeforeTheWorkIsShared(t *testing.T) {
	m := newMachine(t, "git-lfs")
	repo, ctx := m.open("shop", lfsShop+pushAll), t.Context()
	m.work(repo, "task", "echo it is "+password+" > new.bin")
	b := &checkout.TaskBranch{
		Repo: repo, Plan: checkout.Plan{Name: "task", Branch: "task", Base: originMain},
		SharedRemote: "origin", Secrets: checkout.Secrets{Known: secret.NewSet([]string{password})},
	}
	refused(t, b.Publish(ctx, 1, repo.Tip(ctx, "task")), "new.bin:1")
	_, err := b.Recover(ctx, 1)
	testkit.OK(t, err)
	testkit.Equal(t, m.sh("origin.git", "cat lfs/objects/*/*/* | sort"), "it is ***\nold")
}
