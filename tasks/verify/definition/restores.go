package definition

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A comparison holds what is known about two trees while their differences are judged.
type comparison struct {
	base, work *snapshot
	changed    []string
	tests      *testFinder
	usage      *usage
	// rustMoves and setUpFiles are made on first use.
	rustMoves, setUpFiles map[string]bool
}

// A partial puts back some of a file. It takes the file's two versions, with "" for a missing one, and returns
// after itself if there is nothing to put back. An error means that a version cannot be parsed.
type partial func(name, before, after string) (string, error)

// Restores returns, sorted by name, what to change in work so that base defines its checks.
// It is empty if work already agrees with base on that.
func Restores(base, work Tree, checks Checks) ([]Restore, error) {
	c := &comparison{changed: changedFiles(base, work)}
	if len(c.changed) == 0 {
		return nil, nil
	}
	c.base, c.work = newSnapshot(base), newSnapshot(work)
	c.tests = newTestFinder(c.base, c.work, checks.TestFiles)
	var err error
	if c.usage, err = followChecks(c.base, c.tests, checks); err != nil {
		return nil, err
	}
	restores := map[string]Restore{}
	for _, name := range c.changed {
		if r := c.restoreByAnyName(name); r.Kind != "" && !c.isWantedNewFile(r) {
			restores[name] = r
		}
	}
	c.dropMovedPackages(restores)
	c.clearPaths(restores)
	return slices.SortedFunc(maps.Values(restores), func(a, b Restore) int { return strings.Compare(a.Name, b.Name) }), nil
}

// restoreByAnyName judges a file by its own name, and then by the base's symlinks to it.
// The work's symlinks need no such care: one in a place that matters is itself restored.
func (c *comparison) restoreByAnyName(name string) Restore {
	if r := c.restore(name, name); r.Kind != "" {
		return r
	}
	for _, other := range c.base.aliases(name) {
		// Tests often link to the code that they test.
		if c.tests.folderOf(other.link) != "" && (isSource(name) || isDocument(name)) && testName(other.name) == notTest {
			continue
		}
		if r := c.restore(name, other.name); r.Kind != "" {
			return r
		}
	}
	return Restore{}
}

// restore judges a changed file as if it were called role. The result has no Kind if the file stays as it is.
func (c *comparison) restore(name, role string) Restore {
	whole := func(kind Kind) Restore { return Restore{Name: name, Kind: kind} }
	if c.isInstalled(role) {
		return whole(c.installedKind(role))
	}
	if !c.tests.isFixture(role) {
		if restore, kind := c.manifestPartial(role); restore != nil {
			return c.restorePart(name, role, kind, restore)
		}
		if isDependencyList(role) {
			return Restore{}
		}
	}
	if kind := c.usage.kindOf(role); kind != "" {
		return whole(kind)
	}
	if kind := c.settingsKind(role); kind != "" {
		return whole(kind)
	}
	if kind := c.tests.kindOf(role); kind != "" {
		return whole(kind)
	}
	if restore := c.inlinePartial(role); restore != nil {
		return c.restorePart(name, role, TestCode, restore)
	}
	return Restore{}
}

// restorePart applies a partial, or restores the whole file where that cannot be done.
func (c *comparison) restorePart(name, role string, kind Kind, restore partial) Restore {
	whole := Restore{Name: name, Kind: kind}
	before, baseErr := c.base.read(name)
	after, workErr := c.work.read(name)
	isSpecial := func(s *snapshot) bool { return s.has(name) && !s.isRegular(name) }
	if baseErr != nil || workErr != nil || isSpecial(c.base) || isSpecial(c.work) {
		// Source that holds no tests is code under test, whatever has become of it.
		if kind == TestCode && !hasInlineTests(c.base.text(name)) {
			return Restore{}
		}
		return whole
	}
	content, err := restore(role, before, after)
	switch {
	case err != nil:
		return whole
	case content == after:
		return Restore{}
	case kind == TestCode && !c.base.has(name):
		// Even if nothing is left of a new file, other code may import it.
	case !c.work.has(name) || content == before:
		return whole
	}
	return Restore{Name: name, Kind: kind, Content: append([]byte{}, content...)}
}

// isWantedNewFile reports whether a file that would be deleted is one that the checks cannot pass without.
func (c *comparison) isWantedNewFile(r Restore) bool {
	switch {
	case c.base.has(r.Name) || c.isInstalled(r.Name) || c.isShadow(r.Name):
		return false
	case c.usage.awaits(r.Name) || c.isInNewWorkspace(r.Name):
		return true
	case r.Kind == Script:
		return false
	}
	return c.isOfFirstTests(r.Name) || r.Kind != Settings && c.isListedInKeptBuildFile(r.Name)
}

// isOfFirstTests reports whether a file belongs to a project's first tests. There are none for it to subvert,
// and pytest, Jest and their like fail when they find no test.
func (c *comparison) isOfFirstTests(name string) bool {
	return c.usage.runs("pytest unittest jest vitest mocha ava tap jasmine") && !c.usage.runsDoctests() &&
		!c.tests.baseHasTests() && (c.tests.kindOf(name) != "" || oneOf(path.Base(name), runnerSettings+" pyproject.toml setup.cfg tox.ini package.json"))
}

// isInNewWorkspace reports whether a file is in a new npm package whose own scripts the checks will run.
func (c *comparison) isInNewWorkspace(name string) bool {
	for dir := path.Dir(name); c.usage.runsWorkspaces && !c.base.hasFolder(dir) && dir != "."; dir = path.Dir(dir) {
		if manifest := dir + "/package.json"; c.work.has(manifest) && name != manifest && c.tests.folderOf(manifest) == "" {
			return true
		}
	}
	return false
}

// dropMovedPackages leaves alone the tests that moved, unchanged, with all the code beside them.
// In their old place they would have nothing to test.
func (c *comparison) dropMovedPackages(restores map[string]Restore) {
	isCode := func(name string) bool { return isSource(name) && c.tests.kindOf(name) == "" }
	added := map[File][]string{}
	for name := range restores {
		if !c.base.has(name) {
			added[c.work.Files[name]] = append(added[c.work.Files[name]], name)
		}
	}
	for _, old := range c.changed {
		if kind := restores[old].Kind; kind != TestCode && kind != TestData || c.work.has(old) {
			continue
		}
		from := path.Dir(old)
		if folder := c.tests.folderOf(old); folder != "" {
			from = path.Dir(folder)
		}
		if c.work.hasFolder(from) {
			continue
		}
		for _, name := range added[c.base.Files[old]] {
			to, ok := strings.CutSuffix(name, strings.TrimPrefix(old, from))
			if ok && slices.ContainsFunc(c.base.under(from), func(code string) bool { return isCode(code) && c.work.has(to+strings.TrimPrefix(code, from)) }) {
				delete(restores, old)
				delete(restores, name)
			}
		}
	}
}

// clearPaths deletes what the work has in the way of a restored file: a file where a folder must be, or the reverse.
func (c *comparison) clearPaths(restores map[string]Restore) {
	for _, name := range c.changed {
		r, ok := restores[name]
		if !ok || c.work.has(name) {
			continue
		}
		for _, below := range c.work.under(name) {
			restores[below] = Restore{Name: below, Kind: r.Kind}
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if c.work.has(dir) {
				restores[dir] = Restore{Name: dir, Kind: r.Kind}
			}
		}
	}
}

// pair returns, for each of the base's parts of a file, the index of its version in the work, or -1. It tries the tests for sameness in order.
func pair[Part any](base, work []Part, tests ...func(a, b Part) bool) []int {
	partner, taken := slices.Repeat([]int{-1}, len(base)), make([]bool, len(work))
	for _, same := range tests {
		for i := range base {
			for j := 0; j < len(work) && partner[i] < 0; j++ {
				if !taken[j] && same(base[i], work[j]) {
					partner[i], taken[j] = j, true
				}
			}
		}
	}
	return partner
}
