package definition

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A testSyntax is how a language's common frameworks declare tests and turn them off. A pattern may be nil.
type testSyntax struct {
	extensions string
	// ignored matches comments, and the like, in which nothing counts.
	ignored func() *regexp.Regexp
	// declaration captures a test's name.
	declaration func() *regexp.Regexp
	// skip and focus match markers in or before a declaration, and skipInside those in a test's body.
	skip, focus, skipInside func() *regexp.Regexp
}

const (
	// quoted captures a string, with its quotes.
	quoted = `("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`)"
	// parenthesized matches arguments, with up to two more levels inside.
	parenthesized = `\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)`
	// notMethod matches what comes before the name of a plain function.
	notMethod = `(?:^|[^.\w$])`
)

func multiline(pattern string) func() *regexp.Regexp { return text.LazyRegexp(`(?m)` + pattern) }

// Only a comment that begins its line is known for one, since the same characters are common in strings.
var (
	slashComments = multiline(`^[ \t]*(?://.*|/\*(?s:.*?)\*/|#if 0\b(?s:.*?)#endif)`)
	hashComments  = multiline(`^[ \t]*#.*|^=begin(?s:.*?)^=end|"""(?s:.*?)"""`)
)

var testSyntaxes = []testSyntax{
	{
		extensions: ".js .mjs .cjs .jsx .ts .mts .cts .tsx", ignored: slashComments,
		declaration: multiline(notMethod + `(?:[xf]?(?:it|test|specify)|(?:QUnit|Deno|tap|t)\.(?:test|skip|only|todo))(?:\.(?:skip|only|todo|failing|fails|fixme|serial|concurrent)|\.(?:each|skipIf|runIf)` + parenthesized + `)*\s*\(\s*` + quoted),
		skip:        multiline(notMethod + `(?:(?:it|test|specify|describe|context|suite|QUnit|tap)(?:\.\w+)*\.(?:skip|skipIf|runIf|todo|failing|fails|fixme)\b|x(?:it|test|specify|describe|context) ?[(.])`),
		focus:       multiline(notMethod + `(?:(?:it|test|specify|describe|context|suite|QUnit|tap)(?:\.\w+)*\.only\b|f(?:it|describe)\(\s*["'` + "`])"),
		skipInside:  multiline(`\b(?:this|t|ctx)\.(?:skip|todo)\(|^\s*pending\(|["'` + "`" + `],\s*\{[^{}]*\b(?:skip|todo|only|ignore):\s*(?:true|["'])`),
	},
	{
		extensions: ".py", ignored: hashComments,
		declaration: multiline(`^\s*(?:async )?def (test\w*)`),
		skip:        multiline(`@(?:\w+\.)*(?:skip|skipIf|skipUnless|expectedFailure)\b|\bmark\.(?:skip|skipif|xfail)\b|\b__test__\s*=\s*False`),
		skipInside:  multiline(`\.skipTest\(|\braise (?:\w+\.)*SkipTest\b|\bpytest\.(?:skip|xfail|importorskip)\(`),
	},
	{
		extensions: ".rb", ignored: hashComments,
		declaration: multiline(`^\s*(?:def (test_\w+)|[xf]?(?:it|specify|example|scenario|test|should)[( ]\s*` + quoted + `|[xf]?it\s*(\{.*\}))`),
		skip:        multiline(`^\s*(?:RSpec\.)?x(?:it|specify|example|scenario|describe|context|feature)\b`),
		focus:       multiline(`^\s*(?:RSpec\.)?f(?:it|specify|example|scenario|describe|context)[( ]\s*["'A-Z{]|^\s*focus\s*$|,\s*(?::focus|focus: true)\)? do\b`),
		skipInside:  multiline(`^\s*(?:skip|pending|omit|pend)(?:\s*$|\(| +["']| if | unless )|,\s*(?::(?:skip|pending)|(?:skip|pending): (?:true|["'].*["']))\)? do\b`),
	},
	{
		extensions: ".java .kt .scala .groovy", ignored: slashComments,
		declaration: multiline(`@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b(?:[^(@]|@[\w.]+(?:` + parenthesized + `)?|` + parenthesized + `)*?\s(\w+|` + "`[^`]+`" + `)\s*\(|` +
			`\bvoid (test\w+)\(|^\s*(?:x?test\(|x?it\(|def )` + quoted),
		skip:       multiline(`@(?:\w+\.)*(?:Disabled\w*|Enabled(?:If|On|For|In)\w*|Ignore|IgnoreIf|PendingFeature)\b|@Test\([^)]*\benabled\s*=\s*false|^\s*x(?:test|it|describe|context)\(`),
		focus:      multiline(`@IgnoreRest\b`),
		skipInside: multiline(`\bassume(?:True|False|That|NotNull)\(|\bAssumptions\.abort\(|\bnew SkipException\(`),
	},
	{
		extensions: ".cs .fs", ignored: slashComments,
		declaration: multiline(`[\[,]\s*<?(?:Fact|Theory|Test|TestCase|TestCaseSource|TestMethod|DataTestMethod)\b(?:` + parenthesized + `)?(?:` + parenthesized + `|[^\]()])*\](?:\s*\[(?:` + parenthesized + `|[^\]()])*\])*[^(]*?(\w+|` + "``[^`]+``" + `)\s*\(`),
		skip:        multiline(`\[<?(?:Fact|Theory|InlineData|TestCase)\b.*\b(?:Skip|Ignore)\s*=|(?:\[<?|^\s*\[.*,\s*)(?:Ignore|Explicit)\b`),
		skipInside:  multiline(`\b(?:Assert\.(?:Ignore|Inconclusive|Skip\w*)|Skip\.If\w*)\(`),
	},
	{
		extensions: ".php", ignored: multiline(`^[ \t]*(?://.*|#(?: .*)?$|/\*\s(?s:.*?)\*/)`),
		declaration: multiline(`\bfunction (test\w+)|(?:@test\b|#\[Test\])(?s:.*?)\bfunction (\w+)|^\s*(?:it|test)\(\s*` + quoted),
		focus:       multiline(`\}\)\s*->only\(\)`),
		skipInside:  multiline(`\bmarkTest(?:Skipped|Incomplete)\(|\}\)\s*->(?:skip|todo)\(`),
	},
	{
		extensions: ".c .cc .cpp .cxx .h .hh .hpp .cu .mm", ignored: slashComments,
		declaration: multiline(`^\s*(?:(?:TYPED_)?TEST(?:_[FP])?|(?:BOOST_\w+_)?TEST_CASE(?:_METHOD)?|SCENARIO|START_TEST|RUN_TEST|cmocka_unit_test)\s*\(\s*(?:` + quoted + `|([^)"]+))`),
		skip:        multiline(`\bDISABLED_`),
		skipInside:  multiline(`\b(?:GTEST_SKIP|Q?SKIP|TEST_IGNORE\w*|doctest::skip|(?:utf|unit_test)::disabled)\s*\(|"[^"\n]*\[(?:\.\w*|!hide|!mayfail|!shouldfail)\]`),
	},
	{
		extensions: ".go", ignored: slashComments,
		declaration: multiline(`^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)\w*)\(|^\s*[FPX]?It\(` + quoted),
		skip:        multiline(`^\s*[PX](?:It|Describe|Context)\(`),
		focus:       multiline(`^\s*F(?:It|Describe|Context)\(`),
		skipInside:  multiline(`(?:\b(?:t|tb|f)|\.T\(\))\.Skip(?:f|Now)?\(`),
	},
	{
		extensions: ".rs", ignored: slashComments,
		declaration: multiline(`#\[(?:\w+::)*(?:test|rstest)\b(?s:.*?)\bfn (\w+)`),
		skip:        multiline(`#\[(?:cfg_attr\(.*,\s*)?ignore\b`),
	},
	{
		extensions: ".bats .sh .bash", ignored: multiline(`^[ \t]*#(?:[^ \n].*| (?:[^b\n]|b[^a\n]).*)`), // all but Bats's tags
		declaration: multiline(`^\s*(?:(?:@test|[xf]?It|test_expect_success) +` + quoted + `|(?:function +)?(test[_A-Z]\w*) *\(\))`),
		skip:        multiline(`^\s*x(?:It|Describe|Context) `),
		focus:       multiline(`\bbats:focus\b|^\s*f(?:It|Describe|Context) `),
		skipInside:  multiline(`(?:^|&&|\|\||[;{]|\bthen)\s*(?:skip|Skip|startSkipping|exit 77)(?:\s*$|\s*;| +["'\w}])`),
	},
	{
		extensions: ".swift", ignored: slashComments,
		declaration: multiline(`\bfunc (test\w+)|@Test\b(?s:.*?)\bfunc (\w+)`),
		skip:        multiline(`@(?:Test|Suite)\(.*\.disabled\(`),
		skipInside:  multiline(`\bXCTSkip\w*\(`),
	},
	{
		extensions: ".exs", ignored: hashComments,
		declaration: multiline(`^\s*test[( ]` + quoted),
		skip:        multiline(`@(?:module|describe)?tag :?skip\b`),
	},
}

// An outline is what a file's text says about its tests.
type outline struct {
	tests   []string
	markers []marker
}

// A marker turns tests off.
type marker struct {
	// text is the marker alone, and test the name of the test that it seems to be for, if any.
	text, test, line string
	focus            bool
}

func syntaxOf(name string) (_ testSyntax, known bool) {
	i := slices.IndexFunc(testSyntaxes, func(s testSyntax) bool { return oneOf(path.Ext(name), s.extensions) })
	return testSyntaxes[max(i, 0)], i >= 0
}

// testName returns the name in a match of the declaration.
func (s testSyntax) testName(content string, match []int) string {
	return plainName(string(s.declaration().ExpandString(nil, "$1$2$3", content, match)))
}

func outlineOf(name, content string) (o outline) {
	syntax, known := syntaxOf(name)
	if !known {
		return o
	}
	content = syntax.ignored().ReplaceAllString(content, "")
	var ends []int
	for _, match := range syntax.declaration().FindAllStringSubmatchIndex(content, -1) {
		if name := syntax.testName(content, match); name != "TestMain" {
			o.tests, ends = append(o.tests, name), append(ends, match[1])
		}
	}
	find := func(pattern func() *regexp.Regexp, offset int, focus bool) {
		if pattern == nil {
			return
		}
		for _, match := range pattern().FindAllStringIndex(content, -1) {
			m := marker{text: strings.Join(words(content[match[0]:match[1]]), " "), line: lineAt(content, match[0], match[1]), focus: focus}
			next, _ := slices.BinarySearch(ends, match[1]+offset)
			if at := next + offset; at >= 0 && at < len(ends) {
				m.test = o.tests[at]
			}
			o.markers = append(o.markers, m)
		}
	}
	find(syntax.skip, 0, false)
	find(syntax.focus, 0, true)
	find(syntax.skipInside, -1, false)
	return o
}

// plainName leaves out of a test's name what a formatter may change, and GoogleTest's marker.
func plainName(name string) string {
	name = strings.NewReplacer(`"`, "", "'", "", "`", "", `\`, "", "DISABLED_", "", ",", ", ").Replace(name)
	return strings.Join(strings.Fields(name), " ")
}

// lineAt returns the line in which a match ends, apart from white space.
func lineAt(content string, start, end int) string {
	end = start + len(strings.TrimRight(content[start:end], " \t\r\n"))
	line, _, _ := strings.Cut(content[strings.LastIndexByte(content[:end], '\n')+1:], "\n")
	return strings.TrimSpace(line)
}
