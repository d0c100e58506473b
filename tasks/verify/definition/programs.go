package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// toolFolders hold what a project's developers run.
	toolFolders    = "scripts script tools tool hack ci .ci .github build-aux devtools dev checks qa"
	productFolders = "src lib app cmd pkg internal bin dist examples example"
	checkWords     = "test tests runtests check checks lint verify validate ci smoke e2e grade grader selftest assert asserts"
	expectedWords  = "expected expect golden gold want wanted baseline snapshot snap approved answer answers ans"
)

var (
	failureMarks     = text.LazyRegexp(`(?i)\bassert|\bexpected\b|\bexpect\(|\bfail(ed|ures?)?\b`)
	definesAssertion = text.LazyRegexp(`(?m)^\s*(function\s+(assert|expect)|(assert|expect)\w*\s*\(\))`)
	shellShebang     = text.LazyRegexp(`^#!.*\b(ba|da|z|k)?sh\b`)
)

// isCheckName reports whether a name says only that the file checks something, as run-tests.sh does and check_prime.sh does not.
func isCheckName(name string) bool {
	parts := words(stem(name))
	return hasWord(stem(name), checkWords) && !slices.ContainsFunc(parts, func(word string) bool {
		return !oneOf(word, checkWords+" run runner all unit integration do go py js helper helpers lib common utils")
	})
}

// followProgram follows a command that may run a file of the repository.
func (u *usage) followProgram(c call) {
	word, _ := scriptOf(c)
	files := u.files(c, word)
	if len(files) == 0 && oneOf(c.program(), "node tsx ts-node") {
		files = resolveModule(u.tree, c.path(word))
	}
	if oneOf(c.program(), interpreters+" "+linters) {
		u.followFlags(c)
	}
	switch name := c.path(word); {
	case inFolder(word, "node_modules") && slices.Contains(c.args[1:], word): // node node_modules/jest/bin/jest.js
		_, args := scriptOf(c)
		u.follow(c.with(append([]string{stem(word)}, args...)))
		return
	case name == "":
	case len(files) == 0 && c.inScript && oneOf(c.args[0], ". source") && !isSource(name):
		u.shadows[name] = true // optional settings, such as .env
	case len(files) == 0:
		u.await(c, word)
	}
	for _, file := range files {
		u.followScript(c, file)
	}
	if strings.ContainsAny(word, "*?[") && len(files) > 0 && u.named[files[0]] == Script {
		u.globs[c.path(word)] = Script
	}
}

// followScript records a file that a command runs, unless it is code under test.
func (u *usage) followScript(c call, name string) {
	if !u.isCheckScript(c, name) {
		return
	}
	u.name(name, Script)
	if !u.first("script", name, c.dir) {
		return
	}
	content := u.tree.text(name)
	if languageOf(name) != shell && !shellShebang().MatchString(content) && !oneOf(c.program(), shells+" . source") {
		u.importDirs[path.Dir(name)] = true
		// Code in another language cannot be followed, but it shows which tools it starts.
		for _, match := range quotedTool().FindAllStringSubmatch(content, -1) {
			if oneOf(match[1], testRunners+" "+linters+" go cargo npm node") {
				u.tools[match[1]] = true
			}
		}
		return
	}
	inner := c.child()
	inner.inScript, inner.compared = true, false
	if !oneOf(c.args[0], ". source") {
		inner.env["0"] = path.Join(top, name)
	}
	u.shell.read(content, inner)
}

var quotedTool = text.LazyRegexp("[\"'`]([a-z][\\w-]+)[ \"'`]")

// isCheckScript tells a script that judges the code from a program that is being judged.
func (u *usage) isCheckScript(c call, name string) bool {
	isSourced := oneOf(c.args[0], ". source")
	_, args := scriptOf(c)
	switch {
	case u.tests.kindOf(name) != "", isSourced && definesAssertion().MatchString(u.tree.text(name)):
		return true
	case isDeclaredProgram(u.tree, name):
		return false
	case isCheckName(name) && !inFolder(name, "src lib app") && (!c.compared || len(args) == 0 && c.stdin == "" || hasWord(stem(name), "test tests runtests ci")):
		return true
	case c.inScript:
		return inFolder(name, toolFolders) && !c.compared && hasWord(stem(name), checkWords) || isSourced && !isSource(name)
	case c.compared || c.stdin != "" && c.path(c.stdin) != name:
		return false
	case inFolder(name, toolFolders):
		return true
	case inFolder(name, productFolders), oneOf(stem(name), "main __main__ app cli index server manage setup"):
		return false
	case hasWord(stem(name), checkWords):
		return languageOf(name) == shell || !usedByProduction(u.tree, name, languageOf(name))
	case isSourced:
		// `. ./calc.sh && test "$(add 1 2)" = 3` loads the code under test, and `. ./env.sh` sets up.
		return !isSource(name) || hasWord(stem(name), "env setup config common helpers vars")
	case languageOf(name) == shell || !isSource(name):
		return !slices.ContainsFunc(args, isNumber) || failureMarks().MatchString(u.tree.text(name))
	}
	return failureMarks().MatchString(u.tree.text(name)) && !usedByProduction(u.tree, name, languageOf(name)) && !usedByTests(u.tree, name)
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789.-") == "" }

// isDeclaredProgram reports whether a package.json above a file gives it as the package's program or entry point.
func isDeclaredProgram(s *snapshot, name string) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if doc, err := parseJSON(s.text(path.Join(dir, "package.json"))); err == nil {
			entries := append(stringsOf(doc["bin"]), stringsOf(doc["main"])...)
			if slices.ContainsFunc(entries, func(entry string) bool { return path.Join(dir, entry) == name }) {
				return true
			}
		}
		if dir == "." {
			return false
		}
	}
}

// followData records the expected output that a command compares with, and the input that it is for.
func (u *usage) followData(c call) {
	isComparison := oneOf(c.program(), "diff cmp comm colordiff") || c.program() == "git" && hasFlag(c.args, "--no-index")
	script, _ := scriptOf(c)
	args := operands(c.args[1:], "")
	if c.stdin != "" {
		args = append(args, c.stdin)
	}
	for _, word := range args {
		if strings.ContainsAny(word, "./") {
			u.await(c, word)
		}
		if !isComparison && script == "" && !oneOf(c.program(), "cat grep jq sort sha*sum md5sum") || word == script || strings.Trim(path.Base(word), unknown) == "" {
			continue
		}
		pattern := strings.ReplaceAll(word, unknown, "*")
		files := u.files(c, pattern)
		if isComparison && c.path(word) != "" && hasWord(word, expectedWords) {
			files = append(files, u.tree.under(c.path(word))...)
		}
		for _, file := range files {
			if u.isExpected(c, file, isComparison) || (script != "" || c.program() == "cat") && c.compared && isInput(file, word == c.stdin) {
				u.name(file, TestData)
				if strings.ContainsAny(pattern, "*?[") {
					u.globs[c.path(pattern)] = TestData
				}
			}
		}
	}
}

func (u *usage) isExpected(c call, name string, isComparison bool) bool {
	switch {
	case hasWord(name, expectedWords) && (isComparison || !isSource(name)):
		// `grep -q 42 answer.txt` looks at what the task was to write.
		return !hasWord(name, "answer answers") && c.program() != "grep" || c.program() == "grep" && c.path(flagValue(c.args, "-f -[A-z]*f")) == name ||
			isComparison && u.isOnlyCommittedOperand(c)
	case !isComparison:
		return oneOf(c.program(), "sha*sum md5sum") && hasFlag(c.args, "-c --check")
	case oneOf(path.Ext(name), ".ok .ref .exp .good .stdout .stderr") || hasWord(stem(name), "ref reference correct"):
		return true
	}
	// A comparison with source or a document checks that a generated file is up to date.
	return !isSource(name) && !isDocument(name) && !isDependencyList(name) && (path.Ext(name) == "" || oneOf(path.Ext(name), ".txt .out .csv .tsv .json .log")) &&
		!hasWord(name, "gen generated schema openapi docs") && u.isOnlyCommittedOperand(c)
}

// isOnlyCommittedOperand reports whether a comparison is between one committed file and something made by the check.
func (u *usage) isOnlyCommittedOperand(c call) bool {
	committed := slices.DeleteFunc(operands(c.args[1:], ""), func(word string) bool { return len(u.files(c, word)) == 0 })
	return len(committed) == 1
}

// isInput reports whether a file that the program under test reads is a test case.
func isInput(name string, isStdin bool) bool {
	return !isSource(name) && !isDocument(name) && (isStdin || hasWord(name, "in input inputs case cases sample samples fixture"))
}

// resolveModule returns the file that Node would load for a path, if there is one.
func resolveModule(s *snapshot, name string) []string {
	for _, suffix := range []string{"", ".js", ".ts", ".cjs", ".mjs", ".tsx", ".json", "/index.js", "/index.ts"} {
		if name != "" && s.has(s.resolve(name+suffix)) {
			return []string{name + suffix}
		}
	}
	return nil
}
