package orchestrator_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// checklist has an item for each shell line, which a shellAgent runs.
func checklist(lines ...string) string { return "- [ ] " + strings.Join(lines, "\n- [ ] ") + "\n" }

// boxes returns what is in the boxes of a checklist, with a dash for a space.
func boxes(checklist string) (marks string) {
	for line := range strings.Lines(checklist) {
		if rest, isItem := strings.CutPrefix(line, "- ["); isItem {
			marks += strings.Replace(rest[:1], " ", "-", 1)
		}
	}
	return marks
}

func (d *daemon) importToMerge(checklist string) (ids []string) {
	d.t.Helper()
	return d.importList(checklist, `,"options":{"merge":true}`).Column("items", "taskId")
}

func TestABoxIsTickedInTheCommitThatLandsItsItem(t *testing.T) {
	for _, style := range []string{"squash", "merge"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			d := inRepository(t, `{"orchestrator":{"mergeStyle":"`+style+`","protect":["TODO.md"]},`+withSignals+`}`)
			tickAll := "sed 's/^- . ./- [x]/' TODO.md > t; cat t > TODO.md; rm t"
			list := checklist("touch b", "touch c; "+tickAll, tickAll, "touch d")
			testkit.Commit(t, d.dir, "TODO.md", list)
			release := d.holdQueue()
			ids := d.importList(list, `,"options":{"merge":true,"verify":[%s]}`, "cat TODO.md >> "+d.signals()+"/seen").Column("items", "taskId")
			testkit.Equal(t, d.settled(ids[2]).Text("changes.files"), "[]")
			release(ids[0], ids[1], ids[3])
			for i, name := range map[int]string{0: "b", 1: "c", 3: "d"} {
				task := d.settled(ids[i])
				testkit.Equal(t, task.Text("verified")+task.Text("changes.files"), `true["`+name+`"]`)
				commit := task.Text("changes.landed.commit")
				testkit.Equal(t, d.git("diff", "--numstat", commit+"^", commit, "TODO.md"), "1\t1\tTODO.md")
				testkit.Has(t, d.call("tasks/logs", `{"taskId":%s}`, ids[i]).Text("text"), "in a batch of 3")
			}
			testkit.Equal(t, boxes(d.read("TODO.md")), "xx-x")
			testkit.Has(t, d.read(".claude-flow/signals/seen"), d.read("TODO.md"))

			revert := d.call("tasks/revert", `{"taskId":%s}`, ids[0])
			testkit.Equal(t, revert.Text("builtOn")+d.settled(revert.Text("task.id")).Text("status"), "[]completed")
			testkit.Equal(t, boxes(d.read("TODO.md"))+d.git("status", "--short", "TODO.md"), "-x-x")
		})
	}
}

func TestATickMergesWithEditsOfItsFile(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]},`+withSignals+`}`)
	d.signals()
	wait := d.waitForFile(".claude-flow/signals/go")
	list := checklist(wait+"; touch deleted", wait+"; echo '  a note' >> TODO.md", "touch first")
	testkit.Commit(t, d.dir, "TODO.md", list)
	ids := d.importToMerge(list)
	d.wait(ids[2])
	for _, id := range ids[:2] {
		d.awaitStatus(id, "running")
	}
	_, rest, _ := strings.Cut(d.read("TODO.md"), "\n")
	testkit.Commit(t, d.dir, "TODO.md", rest)
	testkit.Write(t, d.signals(), "go", "")
	for _, id := range ids[:2] {
		testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed"})
	}
	testkit.Equal(t, d.read("TODO.md"), strings.ReplaceAll(rest, "- [ ]", "- [x]")+"  a note\n")
}

func TestAChecklistThatIsNotCommittedKeepsItsEdits(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	awaitBoxes := func(want string) {
		t.Helper()
		testkit.Eventually(t, "the boxes are "+want, func() bool { return boxes(d.read("TODO.md")) == want })
	}
	testkit.Write(t, d.dir, "TODO.md", checklist("touch untracked"))
	d.wait(d.importToMerge(d.read("TODO.md"))[0])
	awaitBoxes("x")
	testkit.Equal(t, d.git("status", "--short", "TODO.md"), "?? TODO.md")

	committed := d.read("TODO.md") + checklist("touch committed")
	testkit.Commit(t, d.dir, "TODO.md", committed)
	testkit.Write(t, d.dir, "TODO.md", committed+"\nStaged.\n")
	d.git("add", "TODO.md")
	edited := committed + checklist("touch edited") + "\nStaged.\n"
	testkit.Write(t, d.dir, "TODO.md", edited)
	ids := d.importToMerge(edited)
	for _, id := range ids {
		testkit.Equal(t, d.wait(id).Text("changes.merged"), "true")
	}
	awaitBoxes("xxx")
	ticked := strings.NewReplacer("[ ]", "[x]").Replace
	testkit.Equal(t, d.read("TODO.md"), ticked(edited))
	testkit.Equal(t, d.git("show", ":TODO.md"), ticked(committed)+"\nStaged.")
	testkit.Equal(t, d.git("show", "HEAD:TODO.md")+"\n", ticked(committed))

	d.wait(d.call("tasks/revert", `{"taskId":%s}`, ids[1]).Text("task.id"))
	awaitBoxes("xx-")
}

func TestWorkThatLandsWithAnothersIsTickedToo(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	list := checklist("touch b", "touch c (after: touch b)")
	testkit.Commit(t, d.dir, "TODO.md", list)
	last := d.wait(d.importList(list, "").Text("items.1.taskId")).Text("id")
	d.call("tasks/merge", `{"taskId":%s}`, last)
	d.wait(last)
	testkit.Equal(t, boxes(d.read("TODO.md")), "xx")
}

func TestATrysTickIsNotWorkEither(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"],"protect":["TODO.md"]}}`)
	list := checklist("touch b; sed 's/^- . ./- [x]/' TODO.md > t; cat t > TODO.md; rm t")
	testkit.Commit(t, d.dir, "TODO.md", list)
	task := d.settled(d.importList(list, `,"options":{"merge":true},"tries":["own","own"]`).Text("items.0.taskId"))
	testkit.Equal(t, task.Text("verified")+task.Text("changes.files")+boxes(d.read("TODO.md")), `true["b"]x`)
}

// resolveWith is a shell line that does some work, or else resolves the conflict in TODO.md by writing one line there.
func resolveWith(work, line string) string {
	return "if grep -q '^<<<<' TODO.md; then echo '" + line + "' > TODO.md; else " + work + "; fi"
}

func TestATickAndARewordingOfItsItemGoToTheAgent(t *testing.T) {
	const ticked, reworded, both = "- [x] CSV", "- [ ] CSV export", "- [x] CSV export"
	for work, base := range map[string]string{ticked: reworded, reworded: ticked} {
		t.Run(work, func(t *testing.T) {
			t.Parallel()
			d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
			testkit.Commit(t, d.dir, "TODO.md", checklist("CSV"))
			line := resolveWith("echo '"+work+"' > TODO.md", both)
			var id string
			if work == ticked {
				id = d.createShellTask(line, "")
			} else { // as an item of that file, whose own ticks are taken back
				id = d.importList(checklist(line), "").Text("items.0.taskId")
			}
			d.wait(id)
			testkit.Commit(t, d.dir, "TODO.md", base+"\n")
			d.call("tasks/merge", `{"taskId":%s}`, id)
			testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"failed", "completed"})
			d.call("tasks/merge", `{"taskId":%s}`, id)
			d.wait(id)
			testkit.Equal(t, d.read("TODO.md"), both+"\n")
		})
	}
}

func TestNoTickKeepsARevertFromLanding(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	list := checklist("echo '- [ ] added' >> TODO.md")
	testkit.Commit(t, d.dir, "TODO.md", list)
	id := d.wait(d.importToMerge(list)[0]).Text("id")
	testkit.Commit(t, d.dir, "TODO.md", strings.Replace(list, "[ ]", "[x]", 1)+"- [x] added\n")
	revert := d.settled(d.call("tasks/revert", `{"taskId":%s}`, id).Text("task.id"))
	testkit.Has(t, revert.Text("attempts.0.warnings"), "takes back the item")
	testkit.Equal(t, d.read("TODO.md"), list)

	list = checklist("touch b")
	testkit.Commit(t, d.dir, "TODO.md", list)
	id = d.wait(d.importToMerge(list)[0]).Text("id")
	testkit.Commit(t, d.dir, "TODO.md", "- [x] reworded\n")
	testkit.Equal(t, d.settled(d.call("tasks/revert", `{"taskId":%s}`, id).Text("task.id")).Text("changes.merged"), "true")
}

func TestAnAgentsTickOnAnItemThatItRewordsDoesNotLand(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	list := checklist("sed 's/^- . . Ship it$/- [x] Ship it (done)/' TODO.md > t; cat t > TODO.md; rm t")
	testkit.Commit(t, d.dir, "TODO.md", list+checklist("Ship it"))
	d.wait(d.importToMerge(list)[0])
	testkit.Has(t, d.read("TODO.md"), "- [x] sed", "\n- [ ] Ship it (done)")
}

func TestEditsThatGitIsToldToIgnoreAreKept(t *testing.T) {
	for flag, tag := range map[string]string{"skip-worktree": "S", "assume-unchanged": "h"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
			list := checklist("touch b", "touch c")
			testkit.Commit(t, d.dir, "TODO.md", list)
			d.git("update-index", "--"+flag, "TODO.md")
			testkit.Write(t, d.dir, "TODO.md", checklist("touch b", "mine"))
			ids := d.importToMerge(list)
			testkit.Equal(t, d.wait(ids[0]).Text("attempts.0.warnings"), "")
			testkit.Has(t, d.wait(ids[1]).Text("attempts.0.warnings"), "reworded or deleted in your")
			testkit.Equal(t, d.call("system/report", `{}`).Column("items", "warnings"), []string{"", d.task(ids[1]).Text("attempts.0.warnings")})
			testkit.Equal(t, boxes(d.git("show", "HEAD:TODO.md")), "xx")

			d.awaitWaiting(d.createShellTask("echo more >> TODO.md", `,"merge":true`), "git update-index --no-"+flag)
			testkit.Equal(t, d.read("TODO.md")+d.git("ls-files", "-v", "TODO.md"), "- [x] touch b\n- [ ] mine\n"+tag+" TODO.md")
		})
	}
}
