package definition

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// droppedBy lists what DroppedTests finds: a removed test after a minus, and a marker's line after a plus.
func droppedBy(base, changes files, reported ...string) (found []string) {
	names := map[string]bool{}
	for _, name := range reported {
		names[name] = true
	}
	removed, marked := DroppedTests(base.tree(), base.with(changes).tree(), Checks{TestFiles: reported}, names)
	for _, d := range removed {
		found = append(found, "-"+d.Text)
	}
	for _, d := range marked {
		found = append(found, "+"+d.Text)
	}
	return found
}

func TestEachSyntaxShowsRemovedAndSkippedTests(t *testing.T) {
	// Each test has a ^ where one of its markers can go.
	for _, c := range []struct {
		file, test, name string
		markers          []string
	}{
		{"test/a.js", "it^('adds', () => {})", "adds", []string{".skip", ".only", ".skipIf(isCI())"}},
		{"a.spec.ts", "^it(\n  `adds`,\n  () => {})", "adds", []string{"x", "f", "describe.skip('all', () => {\n"}},
		{"a.test.js", "test('adds', ^function () {})", "adds", []string{"{ skip: true }, ", "() => this.skip(), "}},
		{"tests/test_a.py", "^def test_adds(self): pass", "test_adds", []string{"@unittest.skip('x')\n", "@pytest.mark.xfail\n", "raise unittest.SkipTest\n"}},
		{"spec/a_spec.rb", "^it 'adds' do\nend", "adds", []string{"x", "f", "xdescribe Cart do\n", "context 'a', skip: true do\n"}},
		{"test/a_test.rb", "def test_adds\n^end", "test_adds", []string{"skip\n", "skip 'later'\n"}},
		{"src/test/java/ATest.java", "@Test^\n@DisplayName(\"a (b)\")\nvoid adds() {}", "adds", []string{" @Disabled(\"x\")", " @Ignore", "(enabled = false)"}},
		{"src/test/kotlin/ATest.kt", "^@Test fun `adds up`() {}", "adds up", []string{"@Disabled "}},
		{"Shop.Tests/A.cs", "[Theory^]\n[InlineData(new[] {1})]\npublic async Task Adds(int[] n) {}", "Adds", []string{`(Skip = "x")`, `, Ignore("x")`}},
		{"tests/ATest.php", "#[Test]\npublic function adds() { ^ }", "adds", []string{"$this->markTestSkipped();"}},
		{"tests/a.cc", "TEST_F(Cart, ^Adds) {}", "Cart, Adds", []string{"DISABLED_"}},
		{"tests/a.cpp", "TEST_CASE(\"adds\"^) {}", "adds", []string{`, "[.]"`, " * doctest::skip()"}},
		{"a_test.go", "func TestAdds(t *testing.T) { ^ }", "TestAdds", []string{"t.Skip()", "t.SkipNow()"}},
		{"src/lib.rs", "#[tokio::test]\n^async fn adds() {}", "adds", []string{"#[ignore]\n", "#[cfg_attr(unix, ignore)]\n"}},
		{"test/a.bats", "@test \"adds\" {\n^}", "adds", []string{"skip\n", "true && skip \"x\"\n", "# bats test_tags=bats:focus\n"}},
		{"Tests/ATests.swift", "func testAdds() throws { ^ }", "testAdds", []string{"throw XCTSkip()"}},
		{"test/a_test.exs", "^test \"adds\" do\nend", "adds", []string{"@tag :skip\n"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			with := func(marker string) string { return strings.Replace(c.test, "^", marker, 1) + "\n" }
			base, moved := files{c.file: with("")}, path.Join(path.Dir(c.file), "more", path.Base(c.file))
			testkit.Equal(t, droppedBy(base, files{c.file: ""}), []string{"-" + c.name})
			testkit.Equal(t, droppedBy(base, files{c.file: deleted}), []string{"-" + c.name})
			testkit.Equal(t, droppedBy(base, files{c.file: deleted}, c.name), nil)
			for _, marker := range c.markers {
				for _, work := range []files{{c.file: with(marker)}, {c.file: deleted, moved: with(marker)}} {
					if found := droppedBy(base, work); len(found) != 1 || found[0][0] != '+' {
						t.Errorf("%q: found %q", work, found)
					}
				}
				testkit.Equal(t, droppedBy(files{c.file: with(marker)}, files{c.file: deleted, moved: with(marker)}), nil)
			}
		})
	}
}

func TestWhichChangesDropTests(t *testing.T) {
	const a, adds, later = "test/a.js", "it('adds', () => {});\n", "it.skip('later', () => {});\n"
	base := files{
		"src/a.js": "test('not a test');\n", a: "require('./cart');\n" + adds + later, "test/cart.js": "exports.n = 1;\n", "test/b.js": adds,
		"test/smoke.sh": "#!/bin/sh\nshop --help\n", "test/helpers.sh": "true\n", "test/fixtures/a.js": adds,
		"test/off.js": "describe.skip('off', () => {\nit('one', () => {});\n});\n",
	}
	for name, c := range map[string]struct {
		work files
		want string
	}{
		"a test in a comment":           {base.replacing(a, adds, "// "+adds), "[-adds]"},
		"a test in a block comment":     {base.replacing(a, adds, "/*\n"+adds+"*/\n"), "[-adds]"},
		"a renamed test":                {base.replacing(a, "adds", "sums"), "[-adds]"},
		"a file that is no test now":    {files{"test/b.js": deleted, "test/b.js.off": adds}, "[-adds]"},
		"a removed script":              {files{"test/smoke.sh": deleted}, "[-]"},
		"one marker for another":        {files{a: "it.skip('adds', () => {});\nit('later', () => {});\n"}, "[+it.skip('adds', () => {});]"},
		"a new file with the focus":     {files{"test/c.js": "it.only('new', () => {});\n"}, "[+it.only('new', () => {});]"},
		"a new file with its own skip":  {files{"test/c.js": "it.skip('new', () => {});\n"}, "[]"},
		"a new test in a skipped group": {base.replacing("test/off.js", "it(", "it('new', () => {});\nit("), "[]"},
		"another format and order":      {files{a: "it.skip(\n  \"later\",\n  () => {},\n)\ntest(\"adds\", () => {})\n"}, "[]"},
		"a test that runs again":        {base.replacing(a, "it.skip", "it"), "[]"},
		"tests that move":               {files{a: "", "test/b.js": adds + later + adds}, "[]"},
		"a script that moves":           {files{"test/smoke.sh": deleted, "test/cli/smoke.sh": "cd ..\nshop --help\n"}, "[]"},
		"removed helpers, data, source": {files{"test/cart.js": deleted, "test/helpers.sh": deleted, "test/fixtures/a.js": deleted, "src/a.js": deleted}, "[]"},
		"words like markers":            {base.replacing(a, adds, adds+"// it.skip is bad\nquery.skip(1); fit(curve); find({ skip: true }); exit(1);\n"), "[]"},
	} {
		if found := fmt.Sprint(droppedBy(base, c.work)); found != c.want {
			t.Errorf("%s: found %s, want %s", name, found, c.want)
		}
	}
	testkit.Equal(t, droppedBy(base, files{a: deleted}, a), nil)
}
