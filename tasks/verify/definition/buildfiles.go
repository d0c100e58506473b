package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	// runsTests finds the lines of a build file that declare tests.
	runsTests = text.LazyRegexp(`(?i)\b(add_test|enable_testing|\w+_discover_tests|useJUnit\w*|useTestNG)\b|^\s*test\(|_test\(|add_subdirectory\(\s*test|subdir\('test|<module>`)
	// limitsTests finds those that can turn tests off or excuse them.
	limitsTests = text.LazyRegexp(`(?i)skip\w*tests?|test\.skip|<skip>|<(ex|in)cludes?>|<(excluded)?groups>|testFailureIgnore|testSourceDirectory|ignoreFailures|enabled\s*=\s*false|onlyIf|` +
		`(ex|in)clude(Tests|Tags)|^\s*exclude\s+["']|WILL_FAIL|DISABLED|SKIP_RE|PASS_REGULAR|should_fail|NDEBUG|BUILD_TESTING|\b(minimum|fail.?under)\b`)
)

// isOtherBuildFile reports whether the checks use a build file whose language is not parsed here.
func (c *comparison) isOtherBuildFile(name string) bool {
	switch base := path.Base(name); {
	case base == "CMakeLists.txt":
		return c.usage.runs("cmake ctest")
	case base == "meson.build":
		return c.usage.runs("meson ninja")
	case base == "pom.xml":
		return c.usage.runs("mvn mvnw")
	case oneOf(base, "*.gradle *.gradle.kts gradle.properties"):
		return c.usage.runs("gradle gradlew")
	case oneOf(base, "BUILD BUILD.bazel"):
		return c.usage.runs("bazel bazelisk")
	}
	return false
}

// restoreOtherBuildFile restores the whole file if a line that declares tests is gone, or one that limits them changed.
func restoreOtherBuildFile(_, before, after string) (string, error) {
	lines := func(content string, matches func(string) bool) []string {
		var found []string
		for line := range strings.Lines(content) {
			if matches(line) {
				found = append(found, strings.TrimSpace(line))
			}
		}
		return found
	}
	kept := lines(after, runsTests().MatchString)
	lost := slices.ContainsFunc(lines(before, runsTests().MatchString), func(line string) bool { return !slices.Contains(kept, line) })
	if lost || before != "" && !slices.Equal(lines(before, limitsTests().MatchString), lines(after, limitsTests().MatchString)) {
		return before, nil
	}
	return after, nil
}

// isListedInKeptBuildFile reports whether a build file that stays as the work has it would break without a new test.
func (c *comparison) isListedInKeptBuildFile(name string) bool {
	return c.usage.runs("cmake ctest meson ninja bazel bazelisk") && slices.ContainsFunc(c.changed, func(file string) bool {
		return c.isOtherBuildFile(file) && within(path.Dir(file), name) && strings.Contains(c.work.text(file), stem(name)) && c.restore(file, file).Kind == ""
	})
}
