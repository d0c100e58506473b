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
