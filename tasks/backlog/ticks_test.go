package backlog

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAMergeSaysWhichTicksItLoses(t *testing.T) {
	const (
		base     = "# A\n- [ ] CSV\n  fast\n- [ ] PDF\n"
		ticked   = "# A\n- [x] CSV\n  fast\n- [ ] PDF\n"
		reworded = "# A\n- [ ] CSV.\n  fast\n- [ ] PDF\n"
		deleted  = "# A\n- [ ] PDF\n"
		replaced = "# B\n- [ ] CSV\n  for logins\n- [ ] PDF\n"
	)
	own := []Box{boxOf(t, base, 0)}
	for name, c := range map[string]struct {
		ours, theirs string
		own          []Box
		want         string
		lost         [2]int
	}{
		"neighbours":             {ours: ticked, theirs: "# A\n- [ ] CSV\n  fast\n- [x] PDF\n", want: "# A\n- [x] CSV\n  fast\n- [x] PDF\n"},
		"moved":                  {ours: "# A\n- [ ] PDF\n# B\n- [ ] CSV\n  fast\n", theirs: ticked, want: "# A\n- [ ] PDF\n# B\n- [x] CSV\n  fast\n"},
		"we reword":              {ours: reworded, theirs: ticked, want: reworded, lost: [2]int{0, 1}},
		"we delete":              {ours: deleted, theirs: ticked, want: deleted, lost: [2]int{0, 1}},
		"another has its title":  {ours: replaced, theirs: ticked, want: replaced, lost: [2]int{0, 1}},
		"they reword":            {ours: ticked, theirs: reworded, want: reworded, lost: [2]int{1, 0}},
		"we reword their own":    {ours: reworded, theirs: ticked, own: own, want: reworded},
		"they reword their own":  {ours: ticked, theirs: reworded, own: own, want: reworded, lost: [2]int{1, 0}},
		"their own is the other": {ours: reworded, theirs: ticked, own: []Box{boxOf(t, base, 1)}, want: reworded, lost: [2]int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			merged, ok := MergeAroundTicks([]byte(base), []byte(c.ours), []byte(c.theirs), c.own, nil)
			testkit.Equal(t, ok, true)
			testkit.Equal(t, string(merged.Content), c.want)
			testkit.Equal(t, [2]int{len(merged.OursLost), len(merged.TheirsLost)}, c.lost)
		})
	}
}

func TestATickIsTakenBackThoughItsItemIsReworded(t *testing.T) {
	const before = "- [x] Plan it\n- [ ] Ship it\n"
	for edited, want := range map[string]string{
		"- [ ] Plan it\n- [x] Ship it\n":               before,
		"- [x] Plan it\n- [x] Ship it (done)\n":        "- [x] Plan it\n- [ ] Ship it (done)\n",
		"- [x] Plan it\n- [x] Released\n":              "- [x] Plan it\n- [ ] Released\n",
		"- [x] Ship it now\n- [x] Plan it well\n":      "- [ ] Ship it now\n- [x] Plan it well\n",
		"- [x] Ship one\n- [x] Ship two\n":             "- [ ] Ship one\n- [ ] Ship two\n",
		"# Done\n- [x] Ship it\n  A note.\n":           "# Done\n- [ ] Ship it\n  A note.\n",
		"- [x] Plan it\n- [ ] Ship it\n- [x] Tidied\n": before + "- [x] Tidied\n",
	} {
		testkit.Equal(t, string(RestoreBoxes([]byte(edited), []byte(before))), want)
	}
}
