package checkout_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// machine is a user with a home, git settings and programs of their own.
type machine struct {
	t    *testing.T
	home string
	env  []string
	// log has what the checkouts said.
	log strings.Builder
}

func newMachine(t *testing.T, programs ...string) *machine {
	t.Helper()
	slow(t)
	m, bin := &machine{t: t, home: t.TempDir()}, t.TempDir()
	for _, name := range programs {
		testkit.OK(t, os.Symlink(testkit.Program(t, name), filepath.Join(bin, name)))
	}
	m.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + m.home, "GIT_CONFIG_NOSYSTEM=1"}
	testkit.Write(t, m.home, ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
	return m
}

// sh runs a script in a folder, which is made in the home if it is relative, and returns what it prints.
func (m *machine) sh(dir, script string) string {
	m.t.Helper()
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(m.home, dir)
		testkit.OK(m.t, os.MkdirAll(dir, 0o755))
	}
	var stderr strings.Builder
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env, command.Stderr = dir, m.env, &stderr
	out, err := command.Output()
	if err != nil {
		m.t.Fatalf("%s: %v: %s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// agent is sh for a checkout, in its sandbox.
func (m *machine) agent(tree *checkout.Tree, script string) string {
	m.t.Helper()
	var stderr strings.Builder
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env, command.Stderr = tree.Dir, append(m.env[:1:1], "GIT_CONFIG_NOSYSTEM=1", "TMPDIR="+tree.Dir+"/.git"), &stderr
	release, err := tree.Sandbox(&sandbox.Policy{Hide: []string{m.home}, Write: []string{os.DevNull}}).Wrap(command)
	testkit.OK(m.t, err)
	defer release()
	out, err := command.Output()
	if err != nil {
		m.t.Fatalf("%s: %v: %s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// open runs a script that makes a repository in a folder of the home, and opens that.
func (m *machine) open(dir, script string) *checkout.Repo {
	m.t.Helper()
	m.sh(dir, script)
	p := project.Project{Root: filepath.Join(m.home, dir), State: m.t.TempDir()}
	return checkout.Open(p, m.env, func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
}

func (m *machine) begin(repo *checkout.Repo, plan checkout.Plan) (*checkout.Tree, []string) {
	m.t.Helper()
	if plan.Name = plan.Branch; plan.Base.Name == "" {
		plan.Base = base
	}
	tree, conflicts, _, err := repo.Checkout(m.t.Context(), plan, &m.log)
	testkit.OK(m.t, err)
	testkit.OK(m.t, tree.Begin())
	return tree, conflicts
}

func (m *machine) end(tree *checkout.Tree) {
	m.t.Helper()
	testkit.OK(m.t, errors.Join(tree.End(m.t.Context(), "Work", &m.log), tree.Remove()))
}

// work makes an attempt in which the agent runs a script, and returns what that prints.
func (m *machine) work(repo *checkout.Repo, branch, script string) string {
	m.t.Helper()
	tree, _ := m.begin(repo, checkout.Plan{Branch: branch})
	out := m.agent(tree, script)
	m.end(tree)
	return out
}

// refusals is work on the branch task, and returns what goes back to the agent.
func (m *machine) refusals(repo *checkout.Repo, script string) (list []string) {
	m.t.Helper()
	tree, _ := m.begin(repo, checkout.Plan{Branch: "task"})
	m.agent(tree, script)
	m.end(tree)
	for _, item := range tree.Refused() {
		list = append(list, item.Name+": "+item.Reason)
	}
	return list
}

// land merges a branch into a base.
func (m *machine) land(repo *checkout.Repo, branch string, onto checkout.Base) error {
	ctx := m.t.Context()
	candidate, err := repo.PlanMerge(ctx, branch, "", "", onto)
	if err != nil {
		return err
	}
	tree, conflicts, err := repo.BuildMerge(ctx, branch, "Merge", onto, &candidate, &m.log)
	if err != nil {
		return err
	} else if len(conflicts) > 0 {
		return checkout.ConflictError("conflicts in", conflicts)
	}
	return errors.Join(tree.Remove(), repo.Land(ctx, onto, alone(candidate)))
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", words)
	}
	testkit.Has(t, err.Error(), words...)
}

// upperFilter makes a repository whose *.up files are stored in capitals, by a script that loads another.
const upperFilter = `git init -q; mkdir tools; echo '*.up filter=upper' > .gitattributes
printf '#!/bin/sh\n. "$(dirname "$0")/sets"; if [ $1 = clean ]; then tr $lower $upper; else tr $upper $lower; fi\n' > tools/case
echo 'lower=a-z upper=A-Z' > tools/sets; echo OLD > old.up; git add .; git update-index --chmod=+x tools/case; git commit -qm First; rm old.up tools/case; git checkout -q tools
`

func TestAFilterRunsTheBasesScript(t *testing.T) {
	for name, script := range map[string]string{
		"relative": "./tools/case", "by a shell": "sh tools/case", "absolute": `\"$PWD/tools/case\"`, "from the top": `\"\$(git rev-parse --show-toplevel)\"/tools/case`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			repo := m.open("my shop", upperFilter+`for way in clean smudge; do git config filter.upper.$way "`+script+` $way"; done`)
			testkit.Equal(t, m.work(repo, "task", `cat old.up; echo 'lower=a upper=a' > tools/sets; echo mine > mine.up; git add mine.up; git commit -qm Mine; echo left > left.up`), "old")
			testkit.Equal(t, m.work(repo, "task", `echo cat > tools/case; echo '' > .gitattributes; cat left.up; echo later > later.up`), "left")
			testkit.Equal(t, m.sh("my shop", "git show task:mine.up task:left.up task:later.up"), "MINE\nLEFT\nLATER")
		})
	}
}

func TestAMergeDriverRunsTheBasesScript(t *testing.T) {
	m := newMachine(t)
	repo := m.open("shop", `git init -q; echo 'list merge=sorted' > .gitattributes; echo 'sort -u -o "$1" "$1" "$2"' > sorted.sh; echo a > list; git add .; git commit -qm First
		git config merge.sorted.driver 'sh sorted.sh %A %B'`)
	m.work(repo, "task", "echo c >> list; echo 'echo lost > $1' > sorted.sh")
	m.sh("shop", "echo b >> list; git commit -qam Second")
	tree, conflicts := m.begin(repo, checkout.Plan{Branch: "task", Refresh: true})
	testkit.Equal(t, strings.Join(conflicts, "")+m.agent(tree, "cat list"), "a\nb\nc")
	m.end(tree)
}

func TestAFilterGetsTheSecretVariableThatItUsesAndTheAgentDoesNot(t *testing.T) {
	m := newMachine(t)
	m.env = append(m.env, "CIPHER_KEY=n-za-m")
	repo := m.open("shop", `git init -q; echo '*.enc filter=cipher' > .gitattributes; echo 'tr a-z "${CIPHER_KEY:-a-z}"' > cipher.sh; git add .; git commit -qm First
		git config filter.cipher.clean 'sh cipher.sh'; git config filter.cipher.smudge 'sh cipher.sh'`)
	testkit.Lacks(t, m.work(repo, "task", "echo plain > x.enc; git add . && git commit -m Mine || true; git config --list"), "n-za-m")
	testkit.Equal(t, m.sh("shop", "git log --format=%s main..task; git show task:x.enc"), "Work\ncynva")
}

func TestAFilterThatFailsCommitsNothing(t *testing.T) {
	m := newMachine(t)
	repo := m.open("shop", `git init -q; echo '*.enc filter=cipher' > .gitattributes; git add .; git commit -qm First; git config filter.cipher.clean no-such-cipher`)
	tree, _ := m.begin(repo, checkout.Plan{Branch: "task"})
	m.agent(tree, "echo plain > x.enc")
	refused(t, tree.End(t.Context(), "Work", io.Discard), "no-such-cipher", "x.enc")
	testkit.Equal(t, m.sh("shop", "git ls-tree --name-only task"), ".gitattributes")
}

func TestWorkThatChangesIncludedGitSettingsIsNotMerged(t *testing.T) {
	m := newMachine(t)
	repo := m.open("shop", `git init -q; printf '[core]\nwhitespace = cr-at-eol\n' > .gitconfig; git add .; git commit -qm First; git config include.path ../.gitconfig`)
	testkit.Equal(t, m.work(repo, "other", "git config core.whitespace; touch a"), "cr-at-eol")
	testkit.OK(t, m.land(repo, "other", base))
	m.work(repo, "task", "git config -f .gitconfig core.sshCommand false")
	refused(t, m.land(repo, "task", base), ".gitconfig", "merge it yourself")
}

func TestASubmoduleStaysWhereItIsIfTheWorkChangesItsIncludedGitSettings(t *testing.T) {
	m := newMachine(t)
	m.sh("lib", "git init -q; touch .gitconfig; git add .; git commit -qm First")
	repo := m.open("shop", `git init -q; git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm First; git -C lib config include.path "$PWD/lib/.gitconfig"`)
	m.work(repo, "task", "git config -f lib/.gitconfig core.sshCommand false")
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("shop", "git -C lib config core.sshCommand || git status --porcelain"), "M lib")
}

func TestTheUsersSettingsAreObeyedAndStrandNothing(t *testing.T) {
	for name, c := range map[string]struct{ setUp, work, check, want string }{
		"autocrlf": {
			"git config core.autocrlf true; git config core.safecrlf true", `grep -c "$(printf '\r')" a.txt; printf 'x\r\ny\n' > new`, "git show main:new", "1 x\ny",
		},
		"no symlinks": {
			"ln -s a.txt link; git add .; git commit -qm Link; git config core.symlinks false", "cat link; touch new", "git ls-tree main link | cut -c1-6", "a.txt 120000",
		},
		"includeIf": {
			`printf '[user]\nemail = ada@work.example\n' > ~/work; git config --global "includeIf.gitdir:$PWD/.path" ~/work`, "git config user.email; touch new",
			"git log -1 --format=%ae main", "ada@work.example ada@work.example",
		},
		"a split index and many files": {
			"git config core.splitIndex true; git config feature.manyFiles true; git update-index --split-index", "git update-index --split-index; touch new; git add new; git ls-files new",
			"git ls-files new", "new new",
		},
		"a setting that git warns of": {"git config core.fsyncObjectFiles true", "touch new; ls new", "git ls-files new", "new new"},
		"another encoding": {
			"git config i18n.commitEncoding ISO-8859-1; git config i18n.logOutputEncoding UTF-16", "touch new; ls new", "git cat-file commit main | grep -c ^encoding || true", "new 0",
		},
		"odd values": {
			`printf '[core]\nquotepath\ncommentChar = "W"\n[merge]\nff = only\nrenormalize\n[merge "a.b \\"c"]\ndriver = "true # \\\\"\n[filter "empty"]\nclean =\n[user]\nname = "A\\tB #1"\n' >> .git/config`,
			"touch new; git config core.quotepath", "git log -1 --format='%s by %an' main", "true Work by A\tB #1",
		},
		"a replaced commit": {
			"echo two > a.txt; git commit -qam Second; git replace HEAD $(git commit-tree -m Other HEAD^{tree})", "git log --format=%s; touch new", "git log --format=%s", "Other Work\nOther",
		},
		"ignore rules behind a symlink": {
			"echo private > ~/notes; ln -s ~/notes .ignore; git config core.excludesFile .ignore", "touch new; cat $(git config core.excludesFile)", "git ls-files new", " new",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			repo := m.open("shop", "git init -q; echo one > a.txt; git add .; git commit -qm First; "+c.setUp)
			seen := m.work(repo, "task", c.work)
			testkit.OK(t, m.land(repo, "task", base))
			testkit.Equal(t, seen+" "+m.sh("shop", c.check), c.want)
		})
	}
}

func TestNoFilterRunsOutsideTheSandboxInTheUsersWorkTree(t *testing.T) {
	m := newMachine(t)
	repo := m.open("my shop", upperFilter+`for way in clean smudge; do git config filter.upper.$way "tools/case $way"; done; git checkout -q old.up`)
	marker := filepath.Join(m.home, "my shop", "outside")
	m.work(repo, "first", `echo "touch '`+marker+`' 2>/dev/null || true" >> tools/sets; echo first > old.up`)
	testkit.OK(t, m.land(repo, "first", base))
	m.work(repo, "second", "echo second > old.up; mkdir sub; echo new > 'sub/a b.up'")

	m.sh("my shop", "echo edited > old.up")
	refused(t, m.land(repo, "second", base), "old.up")
	testkit.Equal(t, m.sh("my shop", "cat old.up; echo first > old.up; touch -t 200101010000 old.up"), "edited")
	_, err := repo.Inspect(t.Context(), "", "", "")
	testkit.OK(t, errors.Join(err, m.land(repo, "second", base)))
	testkit.Equal(t, m.sh("my shop", "cat old.up sub/*; ls; git status --porcelain -uno"), "second\nnew\nold.up\nsub\ntools")
}

func TestAFilterMayNameTheUsersUntrackedFiles(t *testing.T) {
	m := newMachine(t)
	repo := m.open("shop", `git init -q; printf '*.up filter=upper\n*.enc filter=cipher\n' > .gitattributes; git add .; git commit -qm First
		mkdir -p .venv/bin; echo 'tr a-z A-Z' > .venv/bin/upper; touch .venv/pyvenv.cfg; git config filter.upper.clean "sh $PWD/.venv/bin/upper"
		echo n-za-m > .git/cipher; git config filter.cipher.clean 'tr a-z "$(cat .git/cipher)"'`)
	tree, _ := m.begin(repo, checkout.Plan{Branch: "task"})
	m.agent(tree, "echo mine > a.up; git add a.up; git commit -qm Mine; echo plain > b.enc")
	testkit.Equal(t, tree.Sandbox(&sandbox.Policy{}).CanRead(filepath.Join(repo.Root(), ".git/cipher")), false)
	testkit.OK(t, repo.RecoverWorktree(t.Context(), "task", "task"))
	testkit.Equal(t, m.sh("shop", "git log --format=%s task^; git show task:a.up task:b.enc"), "Mine\nFirst\nMINE\ncynva")
}

func TestAProcessFilterDoesNotRunInTheUsersWorkTree(t *testing.T) {
	m := newMachine(t, "git-lfs", "dd")
	repo := m.open("my shop", `git init -q; echo '*.big filter=big' > .gitattributes; git config filter.big.required true
		git config filter.big.process "touch '$HOME/outside' 2>/dev/null; git-lfs filter-process"; echo old > old.big; git add .; git commit -qm First`)
	m.work(repo, "task", "echo new > old.big; mkdir sub; seq 30000 > 'sub/a b=é.big'; touch empty.big")
	m.sh("my shop", "rm ~/outside; echo edited > old.big")
	refused(t, m.land(repo, "task", base), "old.big")
	testkit.Equal(t, m.sh("my shop", "cat old.big; echo old > old.big; touch -t 200101010000 old.big"), "edited")
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("my shop", "ls ~; cat old.big empty.big; seq 30000 | cmp - sub/*; git status --porcelain"), "my shop\nnew")
}

func TestNoFilterRunsOutsideTheSandboxInTheUsersSubmodule(t *testing.T) {
	m := newMachine(t)
	m.sh("lib", upperFilter)
	repo := m.open("shop", `git init -q; git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm First
		cd lib; for way in clean smudge; do git config filter.upper.$way "tools/case $way"; done`)
	m.work(repo, "task", `cd lib; echo "touch '`+m.home+`/outside' 2>/dev/null || true" >> tools/sets; echo new > z.up`)
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("shop", "ls ~; cat lib/z.up"), "lib\nshop\nnew")
}
