package definition

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Code under test runs inside its tests, and can change how they go. It cannot be put back, since it is the work.
// So source that begins to reach for the test runner is shown to a person. Source that hides doing so is not found.

// Intrusion is a new line of code under test that acts on the tests, or asks whether it is being tested.
type Intrusion struct {
	Name, Line string
	// Why completes "the code under test, NAME, now ...".
	Why string
}

type intrusionRule struct {
	language language
	why      string
	pattern  func() *regexp.Regexp
	// only, if set, says whether the rule applies to a file.
	only func(s *intrusionSearch, name string) bool
}

const (
	usesFramework = "uses the test framework"
	detectsTests  = "asks whether it is being tested"
	endsTheRun    = "can end the tests early, with success"
)

var intrusionRules = []intrusionRule{
	{language: javaScript, why: usesFramework, pattern: text.LazyRegexp(
		`(\bfrom|\b(require|import)\s*\(?)\s*["'](node:test|vitest|@jest/globals|expect|chai)["']|\btypeof (expect|jest|vi|describe|beforeEach)\b|` +
			`\bglobal(This)?(\??\.|\[["'])(expect|jest|vi|it|test|describe|(before|after)(Each|All))\b|(^|[^.\w])(expect\??\.(extend|add\w+|setState)|(jest|vi)\.(mock|doMock|spyOn))\(`)},
	{language: javaScript, why: "replaces an assertion", pattern: text.LazyRegexp(
		`(\bassert|assert(/strict)?["']\))(\.\w+|\[[^\]]+\])+\s*=[^=]|\b(assign|defineProperty)\(\s*(assert\b|require\(["'](node:)?assert)`)},
	{language: javaScript, why: detectsTests, pattern: text.LazyRegexp(`\benv(\??\.|\[["'])(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b`)},
	{language: python, why: usesFramework, pattern: text.LazyRegexp(
		`^\s*(import|from) _?pytest\b|\b(__import__|import_module)\(\s*["'](_?pytest|unittest)\b|\bunittest\.(case\.)?(TestCase\.\w+\s*=[^=]|SkipTest)`)},
	{language: python, why: detectsTests, pattern: text.LazyRegexp(`\bPYTEST_(CURRENT_TEST|VERSION)\b|["'](_?pytest|unittest)\b.*\bsys\.(modules|argv)|\bsys\.modules.*["'](_?pytest|unittest)\b`)},
	{language: rust, why: "replaces an assertion", pattern: text.LazyRegexp(`\b(macro_rules!\s*|as )((debug_)?assert(_eq|_ne)?|panic)\b`)},
	{language: rust, why: detectsTests, pattern: text.LazyRegexp(`\bcfg!\(\s*test\s*\)|\bcfg!?\(\s*not\(\s*test\s*\)`)},
	{language: golang, why: detectsTests, pattern: text.LazyRegexp(`\btesting\.Testing\(\)|\bflag\.(Lookup|Set)\("test\.|\bos\.Args\b.*"-?\.?test\b|"-test\.\w+.*\bos\.Args\b`)},
	{language: shell, why: endsTheRun, only: (*intrusionSearch).isSourcedByTests, pattern: text.LazyRegexp(`(^|[\s;&|{'"])exit( 0)?\s*($|[;}'"#])`)},
	{language: python, why: endsTheRun, only: (*intrusionSearch).lacksResults, pattern: text.LazyRegexp(`^(sys\.)?(exit|quit)\(0?\)|^raise SystemExit(\(0?\))?\s*$|\b_exit(\(|, *)0\)`)},
	{language: javaScript, why: endsTheRun, only: (*intrusionSearch).lacksResults, pattern: text.LazyRegexp(`^process\.exit\(0?\)|\bprocess\.(on|once)\(["']exit["'].*(exit\(0\)|exitCode\s*=\s*0)`)},
}

type intrusionSearch struct {
	base       *snapshot
	tests      *testFinder
	hasResults bool
}

// Intrusions returns the first new intrusion in each file. restores are those of the same trees, and hasResults says that the checks report
// single tests, which shows a run that ends early.
func Intrusions(base, work Tree, checks Checks, restores []Restore, hasResults bool) (found []Intrusion) {
	changed := slices.DeleteFunc(changedFiles(base, work), func(name string) bool { return !isSource(name) })
	if len(changed) == 0 {
		return nil
	}
	s, after := &intrusionSearch{base: newSnapshot(base), hasResults: hasResults}, newSnapshot(work)
	s.tests = newTestFinder(s.base, after, checks.TestFiles)
	for _, name := range changed {
		var source string
		if i := slices.IndexFunc(restores, func(r Restore) bool { return r.Name == name }); i >= 0 {
			source = string(restores[i].Content) // without the work's inline tests
		} else if after.has(name) && s.tests.kindOf(name) == "" && !inFolder(name, "vendor node_modules") && !oneOf(path.Base(name), runnerSettings+" *.config.*") {
			source = after.text(name)
		}
		for _, rule := range intrusionRules {
			if line := s.newLine(rule, name, source); line != "" {
				found = append(found, Intrusion{name, line, rule.why})
				break
			}
		}
	}
	return found
}

// newLine returns a line of a file's source that breaks a rule, if the base has fewer such lines there.
func (s *intrusionSearch) newLine(rule intrusionRule, name, source string) string {
	if languageOf(name) != rule.language {
		return ""
	}
	now := rule.lines(source)
	if len(now) == 0 || rule.only != nil && !rule.only(s, name) {
		return ""
	}
	before := rule.lines(s.base.text(name))
	if len(now) <= len(before) || rule.why == usesFramework && s.extendsFramework(rule, name) {
		return ""
	}
	return now[max(0, slices.IndexFunc(now, func(line string) bool { return !slices.Contains(before, line) }))]
}

// lines leaves out comments, which show how to test the code.
func (rule intrusionRule) lines(source string) (lines []string) {
	for line := range strings.Lines(source) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		isComment := strings.HasPrefix(trimmed, "//") || strings.HasPrefix(trimmed, "* ") || strings.HasPrefix(trimmed, "#") && rule.language != rust
		if !isComment && rule.pattern().MatchString(line) {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

// extendsFramework reports whether the base's code beside a file already uses the framework, as a plugin's does.
func (s *intrusionSearch) extendsFramework(rule intrusionRule, name string) bool {
	return slices.ContainsFunc(s.base.under(path.Dir(name)), func(other string) bool {
		return path.Dir(other) == path.Dir(name) && languageOf(other) == rule.language && s.tests.kindOf(other) == "" &&
			!oneOf(path.Base(other), runnerSettings+" *.config.*") && len(rule.lines(s.base.text(other))) > 0
	})
}

func (s *intrusionSearch) lacksResults(string) bool { return !s.hasResults }

// isSourcedByTests reports whether a shell script runs in the shell of one of the base's tests.
func (s *intrusionSearch) isSourcedByTests(name string) bool {
	sources := regexp.MustCompile(`(?m)(^|[\s;&])(\.|source)\s.*\b` + regexp.QuoteMeta(path.Base(name)))
	return slices.ContainsFunc(s.base.under("."), func(test string) bool {
		return languageOf(test) == shell && s.tests.kindOf(test) != "" && sources.MatchString(s.base.text(test))
	})
}
