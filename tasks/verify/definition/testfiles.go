package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A certainty is how surely a name marks a test.
type certainty int

const (
	notTest certainty = iota
	// likelyTest is a name that production code sometimes has too, so the file's use decides.
	likelyTest
	surelyTest
)

const (
	// dataFolders hold no tests of their own, whatever their files are called.
	dataFolders = "testdata test-data test_data __fixtures__ __snapshots__ __image_snapshots__ __file_snapshots__ tap-snapshots test-fixtures test_fixtures testFixtures proptest-regressions"
	// sureFolders are never production code.
	sureFolders = dataFolders + " __tests__ __test__ __mocks__ androidTest integrationTest"
	// suiteFolders are tests unless production code imports them.
	suiteFolders = "test tests Test Tests *.Tests e2e unittests testsuite test-d *[\\-_]tests tests[\\-_]*"
	// supportFolders are also common names of production packages, so the tests must be seen to use them.
	supportFolders = "testing spec specs fixture fixtures mocks snapshots golden goldens expected cassettes t features testcases test[\\-_]* *[\\-_]test testutil* testhelper* testlib testkit testsupport"
)

var testMarks = text.LazyRegexp(`(?m)^\s*((async )?def test|class Test|assert\b)|\bTestCase\b`)

// testName judges a file by its name alone.
func testName(name string) certainty {
	base, sure, likely := stem(name), "", ""
	switch languageOf(name) {
	case golang:
		sure = "*_test"
	case python:
		sure, likely = "conftest", "test_* *_test *_tests tests test tests_* testutil* testhelper*"
	case javaScript:
		sure, likely = "*.test *.spec *.test-d *.spec-d *.e2e *.e2e-spec *.cy setupTests", "test tests test[\\-_.]* *[\\-_]test *[\\-_]tests *[\\-_]spec testUtil* testHelper*"
	case jvm:
		likely = "*Test *Tests *IT Test[A-Z]* *_test"
	case ruby:
		likely = "*_spec *_test test_* spec_helper test"
	case shell:
		likely = "test tests test[\\-_]* *[\\-_.]test *[\\-_]tests runtests *_spec"
	case cFamily, otherCode:
		likely = "test tests test[\\-_]* *[\\-_.]test *[\\-_]tests *_unittest *_spec *Test *Tests"
	}
	switch {
	case oneOf(base, sure) || oneOf(path.Ext(name), ".bats .snap .ambr .golden .feature") || strings.Contains(base, ".approved"):
		return surelyTest
	case oneOf(base, likely) && !strings.HasSuffix(name, ".d.ts"):
		return likelyTest
	}
	return notTest
}

// A testFinder tells tests and their data from production code.
//
// It judges what the base has by the base alone, so that work cannot turn a test into production code by importing it.
type testFinder struct {
	base, work *snapshot
	// reported are the files that a runner is known to load.
	reported map[string]bool
	// folders and kinds cache what was judged.
	folders map[folderUse]bool
	kinds   map[string]Kind
}

// A folderUse is a folder's files of one language, or with "" its data.
type folderUse struct {
	dir      string
	language language
}

func newTestFinder(base, work *snapshot, reported []string) *testFinder {
	t := &testFinder{base: base, work: work, reported: map[string]bool{}, folders: map[folderUse]bool{}, kinds: map[string]Kind{}}
	for _, name := range reported {
		t.report(path.Clean(name))
	}
	return t
}

// treeOf returns the tree by which a file or folder is judged.
func (t *testFinder) treeOf(name string) *snapshot {
	if t.base.has(name) || t.base.hasFolder(name) {
		return t.base
	}
	return t.work
}

// kindOf returns "" for a file that is not wholly a test or its data.
func (t *testFinder) kindOf(name string) Kind {
	kind, ok := t.kinds[name]
	if !ok {
		kind = t.classify(name)
		t.kinds[name] = kind
	}
	return kind
}

func (t *testFinder) classify(name string) Kind {
	folder := t.folderOf(name)
	switch s := t.treeOf(name); {
	case s.has(name) && !s.isRegular(name) && folder == "" && t.folderOf(name+"/x") != "":
		return TestData // a symlink or submodule in place of a folder
	case inFolder(name, dataFolders):
		return TestData
	case folder == "" && !t.isTestFile(name):
		return ""
	case languageOf(name) == shell && path.Ext(name) != ".bats":
		return Script
	case testName(name) == notTest && inFolder(name, "fixture fixtures snapshots"):
		return TestData
	case isSource(name) || t.reported[name] || path.Ext(name) == ".feature":
		return TestCode
	}
	return TestData
}

// isFixture reports whether a manifest is a test's input, as opposed to that of a suite with its own dependencies.
func (t *testFinder) isFixture(name string) bool {
	folder := t.folderOf(name)
	return folder != "" && (folder != path.Dir(name) || inFolder(name, dataFolders+" fixture fixtures"))
}

func (t *testFinder) isTestFile(name string) bool {
	s := t.treeOf(name)
	switch language := languageOf(name); {
	case testName(name) == surelyTest:
		return true
	case language == rust:
		return isRustTestModule(s, name)
	case language == golang || strings.Contains("/"+name, "/src/main/"):
		return false
	case t.reported[name]:
		return !t.mixesTestsAndCode(s, name)
	case testName(name) == notTest:
		return false
	case language == python && oneOf(stem(name), "test tests") && s.has(path.Join(path.Dir(name), "__init__.py")) && !testMarks().MatchString(s.text(name)):
		return false // a public module, such as a test client or a command
	case language == jvm:
		return strings.Contains(s.text(name), "@Test") || strings.Contains(s.text(name), "junit")
	case language == ruby && inFolder(name, "lib app"), oneOf(stem(name), "test tests") && inFolder(name, "commands cmd"):
		return false
	}
	return !usedByProduction(s, name, languageOf(name))
}

// mixesTestsAndCode reports whether a file that a runner loads is also code under test.
func (t *testFinder) mixesTestsAndCode(s *snapshot, name string) bool {
	content := s.text(name)
	switch {
	case strings.Contains(content, vitestGuard):
		return true
	case testName(name) != notTest || !isSource(name):
		return false
	case languageOf(name) == python && (!testMarks().MatchString(content) || !importsOwnModule(s, name) && definesPythonCode(content)):
		return true
	}
	return usedByProduction(s, name, languageOf(name))
}

// folderOf returns the outermost folder of tests that a file is in, or "".
func (t *testFinder) folderOf(name string) string {
	for i, r := range name {
		if r != '/' {
			continue
		}
		use := folderUse{name[:i], languageOf(name)}
		holds, ok := t.folders[use]
		if !ok {
			holds = t.holdsTests(use)
			t.folders[use] = holds
		}
		if holds {
			return use.dir
		}
	}
	return ""
}

func (t *testFinder) holdsTests(use folderUse) bool {
	dir, name, s := use.dir, path.Base(use.dir), t.treeOf(use.dir)
	parent := path.Dir(dir)
	isSuite := oneOf(name, suiteFolders)
	isGoHelper := use.language == golang && strings.HasSuffix(name, "test") && !oneOf(name, "*latest *contest *attest *protest *fastest *shortest *greatest")
	switch {
	case oneOf(name, sureFolders):
		return true
	case !isSuite && !isGoHelper && !oneOf(name, supportFolders), strings.Contains("/"+dir, "/src/main/"):
		return false
	case oneOf(path.Base(parent), "cmd commands"), !hasWord(name, "tests e2e") && isPackageRoot(s, dir):
		return false
	case use.language == rust:
		return isSuite && !inFolder(dir, "src") // Cargo's integration tests; in src, #[cfg(test)] decides
	case use.language == jvm && isSuite, use.language == javaScript && parent == "." && strings.HasPrefix(name, "test-"):
		return true
	case isSuite && use.language != golang && (name == "tests" || parent == "." || hasManifest(s, parent)):
		return true
	case !isSuite && (!t.supportsTests(s, use) || isPublicPackage(s, use)):
		return false
	}
	return !usedByProduction(s, dir, use.language)
}

// supportsTests reports whether a folder holds tests, or the tests mention it.
func (t *testFinder) supportsTests(s *snapshot, use folderUse) bool {
	name := path.Base(use.dir)
	holds := func(patterns string) bool {
		return slices.ContainsFunc(s.under(use.dir), func(file string) bool { return oneOf(path.Base(file), patterns) })
	}
	switch {
	case name == "t":
		return holds("*.t t[0-9]*.sh")
	case name == "features":
		return holds("*.feature") && !inFolder(use.dir, "src app lib")
	case use.language == "" && !oneOf(name, "spec specs testing") && (path.Dir(use.dir) == "." || holds("*.snap *.golden")):
		return true
	}
	return slices.ContainsFunc(s.names(), func(file string) bool {
		if !isSource(file) || testName(file) == notTest && !inFolder(file, "test tests __tests__") && !t.reported[file] {
			return false
		}
		return within(use.dir, file) || strings.Contains(s.text(file), name)
	})
}

// isPublicPackage reports whether a folder with a name like "testing" is something that the project offers its users.
func isPublicPackage(s *snapshot, use folderUse) bool {
	switch {
	case use.language == "":
		return false
	case use.language == python && s.has(path.Join(path.Dir(use.dir), "__init__.py")), use.language == ruby && inFolder(use.dir, "lib app"):
		return true
	case use.language == golang && len(s.glob(use.dir+"/*_test.go")) > 0:
		return !inFolder(use.dir, "internal") || !strings.Contains(path.Base(use.dir), "test")
	}
	// If there is no other code, this is what the tests are for.
	return !slices.ContainsFunc(s.names(), func(file string) bool { return isProduction(file) && !within(use.dir, file) })
}

func hasManifest(s *snapshot, dir string) bool {
	return slices.ContainsFunc([]string{"package.json", "Cargo.toml", "pyproject.toml", "setup.py", "go.mod", "Gemfile", "mix.exs", "composer.json"},
		func(name string) bool { return s.has(path.Join(dir, name)) })
}

// isPackageRoot reports whether a folder is one of a workspace's packages.
func isPackageRoot(s *snapshot, dir string) bool {
	return hasManifest(s, dir) && (s.hasFolder(dir+"/src") || s.hasFolder(dir+"/lib"))
}

// report records that a runner loads a file.
func (t *testFinder) report(name string) {
	t.reported[name] = true
	delete(t.kinds, name)
}

// baseHasTests reports whether the base has any test that a runner could load.
func (t *testFinder) baseHasTests() bool {
	return slices.ContainsFunc(t.base.names(), func(name string) bool {
		return t.reported[name] || path.Base(name) != "__init__.py" && isSource(name) && t.kindOf(name) == TestCode
	})
}
