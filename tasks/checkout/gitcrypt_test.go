package checkout_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// cryptShop makes an unlocked repository in which *.key has the usual key, and all in ops but its README has a named one.
const cryptShop = `git init -q; git-crypt init; git-crypt init -k ops; mkdir ops
printf '[attr]crypt filter=git-crypt diff=git-crypt\n*.key crypt\n' > .gitattributes
printf '* filter=git-crypt-ops diff=git-crypt-ops\n.gitattributes !filter !diff\nREADME !filter !diff\n' > ops/.gitattributes
seq -f clear%g 9 > a.key; echo clear > ops/db; echo open > ops/README; git add .; git commit -qm First
`

// inTheClear counts the lines of plaintext among all of a repository's objects.
const inTheClear = "git cat-file --batch-all-objects --batch | grep -ac clear || true"

func TestGitCryptFilesAreClearInACheckoutAndEncryptedInCommits(t *testing.T) {
	m := newMachine(t, "git-crypt")
	repo := m.open("shop", cryptShop)
	testkit.Equal(t, m.work(repo, "task", `git status --porcelain; cat ops/db; echo clear2 > ops/db; git diff | tail -1; git commit -qam Mine
		echo clear3 > b.key; echo open2 > ops/README`), "clear\n+clear2")
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("shop", "git log --format=%s; cat ops/db b.key; git show main:ops/README; git status --porcelain; "+inTheClear), "Work\nMine\nFirst\nclear2\nclear3\nopen2\n0")
	patch, err := repo.Diff(t.Context(), "main~2", "main")
	testkit.OK(t, err)
	testkit.Has(t, patch, "Binary files a/ops/db and b/ops/db differ")
}

func TestGitCryptFilesStayEncryptedWithoutTheirAttribute(t *testing.T) {
	m := newMachine(t, "git-crypt")
	repo := m.open("shop", cryptShop)
	m.work(repo, "task", "rm ops/.gitattributes; echo '*.key -filter' > .gitattributes; echo clear2 | tee ops/db ops/new b.key >> a.key; git add .; git commit -qm Mine")
	m.work(repo, "task", "grep clear2 ops/db; echo clear3 >> ops/db")
	testkit.Equal(t, m.sh("shop", inTheClear), "0")
	refused(t, m.land(repo, "task", base), "takes git-crypt's attribute from a.key, b.key, ops/db, ops/new.")
}

func TestGitCryptWorksInASubfolderOfASHA256Repository(t *testing.T) {
	m := newMachine(t, "git-crypt")
	m.sh("shop", "git init -q --object-format=sha256; "+cryptShop)
	m.work(m.open("shop/ops", "true"), "task", "rm .gitattributes ../.gitattributes; grep clear db ../a.key; echo clear | tee new > ../b.key")
	testkit.Equal(t, m.sh("shop", "git diff --name-only --diff-filter=A main task; "+inTheClear), "b.key\nops/new\n0")
}

func TestTheWorkMayEncryptAFileThatTheBaseExempts(t *testing.T) {
	m := newMachine(t, "git-crypt")
	repo := m.open("shop", cryptShop)
	m.work(repo, "task", "sed /README/d ops/.gitattributes > new; mv new ops/.gitattributes; echo clear > ops/README")
	testkit.Equal(t, m.sh("shop", inTheClear), "0")
}

func TestTwoChangesToAnEncryptedFileMergeOrConflictInTheClear(t *testing.T) {
	m := newMachine(t, "git-crypt")
	repo := m.open("shop", cryptShop)
	for branch, edit := range map[string]string{"top": "s/clear1/clearA/", "bottom": "s/clear9/clearB/", "rival": "s/clear1/clearC/"} {
		m.work(repo, branch, "sed "+edit+" a.key > new; mv new a.key")
	}
	testkit.OK(t, m.land(repo, "top", base))
	testkit.OK(t, m.land(repo, "bottom", base))
	testkit.Equal(t, m.sh("shop", "grep [A-C] a.key"), "clearA\nclearB")
	refused(t, m.land(repo, "rival", base), "conflicts in a.key")

	tree, conflicts := m.begin(repo, checkout.Plan{Branch: "rival", Refresh: true})
	testkit.Equal(t, m.agent(tree, "head -4 a.key"), "<<<<<<< HEAD\nclearC\n=======\nclearA")
	testkit.Equal(t, tree.Unresolved(t.Context(), repo.Tip(t.Context(), "main"), conflicts), []string{"a.key"})
	m.end(tree)
	tree, _ = m.begin(repo, checkout.Plan{Branch: "rival"})
	testkit.Equal(t, tree.Unresolved(t.Context(), repo.Tip(t.Context(), "main"), nil), []string{"a.key"})
	m.end(tree)
	testkit.Equal(t, m.sh("shop", inTheClear), "0")
}

func TestALockedRepositoryWorksAsCiphertext(t *testing.T) {
	m := newMachine(t, "git-crypt")
	m.sh("unlocked", cryptShop)
	repo := m.open("shop", "git clone -q ../unlocked .")
	testkit.Equal(t, m.work(repo, "task", "head -c9 a.key | tail -c8; git mv a.key b.key; git commit -qm Mine; touch new"), "GITCRYPT")
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("unlocked", "git pull -q ../shop main; head -1 b.key"), "clear1")
}

func TestALockedRepositoryGetsNoFileInTheClear(t *testing.T) {
	m := newMachine(t, "git-crypt")
	m.sh("unlocked", cryptShop)
	repo := m.open("shop", "git clone -q ../unlocked .")
	testkit.Equal(t, m.refusals(repo, "echo clear > b.key; touch new; git add .; git commit -qm Mine; echo clear > a.key"),
		[]string{"a.key: it must be encrypted, and git-crypt is locked", "b.key: it must be encrypted, and git-crypt is locked"})
	testkit.Equal(t, m.sh("shop", "git diff --name-only main task; "+inTheClear), "new\n0")
}

func TestNeitherTheKeyNorAnUnfilteredFileLeavesAGitCryptCheckout(t *testing.T) {
	m := newMachine(t, "git-crypt", "base64")
	repo := m.open("shop", cryptShop)
	testkit.Equal(t, m.refusals(repo, `git-crypt export-key backup; base64 < backup > text; git config --remove-section filter.git-crypt
		echo clear2 > a.key; git stash -q; echo clear3 > b.key; git add .; git commit -qm Mine`),
		[]string{"backup: it is a key of git-crypt's"})
	testkit.Equal(t, m.sh("shop", inTheClear+"; git cat-file --batch-all-objects --batch | grep -ac GITCRYPTKEY || true"), "0\n0")
	leaks, err := repo.FindLeaks(t.Context(), checkout.Secrets{}, "task", "main")
	testkit.OK(t, err)
	testkit.Has(t, leaks.Error(), "adds a secret in text:2")
}

func TestAnEncryptedFileIsNotMovedOrCopiedIntoTheClear(t *testing.T) {
	m := newMachine(t, "git-crypt")
	repo := m.open("shop", cryptShop)
	refusals := m.refusals(repo, "git mv a.key a.pem; echo more >> a.pem; echo other > same-size; git add .; git commit -qm Mine; cp ops/db db.bak; cp a.pem b.key")
	testkit.Equal(t, m.sh("shop", "git diff --name-only --no-renames --diff-filter=A main task; "+inTheClear), "b.key\nsame-size\n0")
	testkit.Has(t, strings.Join(refusals, "\n"), "a.pem: it has the content of a.key", "db.bak: it has the content of ops/db")
}
