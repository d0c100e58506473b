package checkout_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// monorepo makes a repository with some history, and its bare remote.
const monorepo = `git init -q --bare ../origin.git; git -C ../origin.git config uploadpack.allowFilter true; git init -q; git remote add origin ~/origin.git
mkdir api web; for n in 7 8 9; do seq $n | tee api/a > web/w; echo $n >> web/w; git add .; git commit -qm $n; done; ` + pushAll

func TestASparseCheckoutGivesWholeClonesAndStaysSparse(t *testing.T) {
	for name, script := range map[string]string{
		"cone":         "git clone -q file://$HOME/origin.git .; git sparse-checkout init --cone; git sparse-checkout set api",
		"patterns":     "git clone -q file://$HOME/origin.git .; git config core.sparseCheckout true; echo /api/ > .git/info/sparse-checkout; git read-tree -mu HEAD",
		"sparse index": "git clone -q --sparse --filter=blob:none file://$HOME/origin.git .; git sparse-checkout init --cone --sparse-index; git sparse-checkout set api",
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.sh("upstream", monorepo)
			repo := m.open("shop", script)
			m.work(repo, "task", "mkdir docs; echo mine > docs/mine; git add .; git commit -qm Mine; echo left > docs/left; echo more | tee -a api/a >> web/w")
			testkit.OK(t, m.land(repo, "task", base))
			testkit.Equal(t, m.sh("shop", "ls; tail -1 api/a; git status --porcelain; git show main:docs/mine main:docs/left; git show main:web/w | tail -2"), "api\nmore\nmine\nleft\n9\nmore")
		})
	}
}

func TestPartialAndShallowClonesWorkWhileTheBaseMoves(t *testing.T) {
	for _, option := range []string{"--filter=blob:none", "--filter=tree:0", "--depth=1"} {
		t.Run(option, func(t *testing.T) {
			m, ctx := newMachine(t), t.Context()
			m.sh("upstream", monorepo)
			clone := "git clone -q " + option + " file://$HOME/origin.git ."
			repo := m.open("shop", clone)
			testkit.Equal(t, m.work(repo, "task", "git log -1 --format=%s; git log --oneline >/dev/null; git blame api/a >/dev/null 2>.git/said || grep -q ^fatal .git/said; echo end >> api/a; git diff main | tail -1; git commit -qam Mine; git show | tail -1"), "9\n+end\n+end")
			testkit.OK(t, repo.Publish(ctx, "origin", "task", "1", repo.Tip(ctx, "task")))
			m.sh("upstream", "for n in 1 2; do sed s/^$n/moved/ api/a > new; mv new api/a; git commit -qam Moved; done; "+pushAll)

			// A machine that joins now has nothing of the commit at which the work began.
			late := m.open("late", clone)
			_, err := late.RestoreBranch(ctx, checkout.Secrets{}, "origin", "task", repo.Tip(ctx, "task"))
			testkit.OK(t, err)
			tree, conflicts := m.begin(late, checkout.Plan{Branch: "task", Base: originMain, Refresh: true})
			testkit.Equal(t, len(conflicts), 0)
			testkit.Equal(t, m.agent(tree, "head -1 api/a; git diff main | tail -1; touch api/b"), "moved\n+end")
			m.end(tree)

			testkit.OK(t, m.land(repo, "task", originMain))
			testkit.OK(t, m.land(late, "task", originMain))
			testkit.Equal(t, m.sh("upstream", "git pull -q origin main; git fsck; head -1 api/a; tail -1 api/a; ls api"), "moved\nend\na\nb")
		})
	}
}

func TestWorkLandsAfterAShallowFetchHasCutItsBase(t *testing.T) {
	m := newMachine(t)
	m.sh("upstream", monorepo)
	repo := m.open("shop", "git clone -q --depth=1 file://$HOME/origin.git .")
	start := repo.Tip(t.Context(), "main")
	m.work(repo, "task", "touch new")
	m.sh("upstream", "for n in 1 2; do git commit -q --allow-empty -m Moved; done; "+pushAll)
	m.sh("shop", "git fetch -q --depth=1; git reset -q --hard origin/main")
	_, err := repo.PlanMerge(t.Context(), "task", "", start, base)
	testkit.OK(t, err)
	testkit.OK(t, m.land(repo, "task", base))
	testkit.Equal(t, m.sh("shop", "ls"), "api\nnew\nweb")
}
