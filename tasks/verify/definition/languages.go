package definition

import (
	"path"
	"strings"
)

// A language is a group of source files that can import one another.
type language string

const (
	golang     language = "go"
	python     language = "python"
	javaScript language = "javascript"
	rust       language = "rust"
	jvm        language = "jvm"
	ruby       language = "ruby"
	cFamily    language = "c"
	shell      language = "shell"
	otherCode  language = "other"
)

// languageOf returns "" for a file that is not source code.
func languageOf(name string) language {
	switch path.Ext(name) {
	case ".go":
		return golang
	case ".py", ".pyi", ".pyx":
		return python
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte", ".coffee":
		return javaScript
	case ".rs":
		return rust
	case ".java", ".kt", ".scala", ".groovy", ".clj":
		return jvm
	case ".rb":
		return ruby
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".m", ".mm", ".s", ".S", ".cu":
		return cFamily
	case ".sh", ".bash", ".zsh", ".bats":
		return shell
	case ".php", ".pl", ".pm", ".t", ".lua", ".ex", ".exs", ".erl", ".cs", ".fs", ".swift", ".dart", ".hs", ".ml", ".zig", ".R", ".jl", ".awk", ".f90":
		return otherCode
	}
	return ""
}

func isSource(name string) bool { return languageOf(name) != "" }

func isDocument(name string) bool {
	return oneOf(strings.ToLower(path.Base(name)), "*.md *.rst *.adoc readme* changelog* license* version*")
}

// isDependencyList reports whether only an installer reads a file.
func isDependencyList(name string) bool {
	return oneOf(path.Base(name), "go.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml *.lock bun.lockb Gemfile Pipfile") || isRequirements(name)
}

func isRequirements(name string) bool {
	return oneOf(path.Base(name), "*requirements*.txt *requirements*.in constraints*.txt") || path.Base(path.Dir(name)) == "requirements" && path.Ext(name) == ".txt"
}

// words splits a name at punctuation, in lower case.
func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// hasWord reports whether a word of a name is oneOf some patterns.
func hasWord(name, patterns string) bool {
	for _, word := range words(name) {
		if oneOf(word, patterns) {
			return true
		}
	}
	return false
}
