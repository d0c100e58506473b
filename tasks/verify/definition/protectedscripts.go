package definition

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var toolHandler = text.LazyRegexp(`(?im)^\s*[-*]\s*\*\*Handler\*\*:\s*(.+)$`)

// guardScripts protects the files that shell lines run or source. It does not follow them further.
func (g *guards) guardScripts(base *snapshot, dir string, commands []string, why string) {
	var reader shellReader
	reader.visit = func(c call) {
		if inner, ok := unwrap(c); ok {
			reader.visit(inner)
			return
		}
		if source, s, ok := inlineShell(c); ok {
			reader.read(source, s)
			return
		}
		word, _ := scriptOf(c)
		words := []string{word}
		switch name := c.program(); {
		case oneOf(name, "python* pypy*") && pythonModule(c) != nil:
			module := strings.ReplaceAll(pythonModule(c)[0], ".", "/")
			words = []string{module + ".py", module + "/__main__.py"}
		case name == "go" && len(c.args) > 2 && c.args[1] == "run" && strings.HasSuffix(c.args[2], ".go"):
			words = c.args[2:3]
		case oneOf(name, "make gmake"):
			words = flagValues(c.args, "-f --file")
		case oneOf(name, interpreters):
			words = append(words, flagValues(c.args, "-r --require --import")...)
		}
		for _, word := range words {
			name := c.path(word)
			if name == "" || base.hasFolder(name) || oneOf(path.Base(name), "setup.py") || isDependencyList(name) {
				continue
			}
			for _, file := range slices.Concat([]string{name}, base.glob(name), resolveModule(base, name)) {
				g.paths = append(g.paths, guardedPath{file, why})
			}
		}
	}
	for _, command := range commands {
		reader.read(command, &scope{dir: dir, env: map[string]string{}})
	}
}

// guardGatewayScripts protects the scripts that the gateway's servers and custom tools run.
func (g *guards) guardGatewayScripts(base *snapshot, root string) {
	var commands []string
	var find func(value any)
	find = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				find(item)
			}
		case map[string]any:
			if command := slices.Concat(stringsOf(value["command"]), stringsOf(value["args"]), stringsOf(value["handler"])); len(command) > 0 {
				commands = append(commands, strings.Join(command, " "))
			}
			for _, inner := range value {
				find(inner)
			}
		}
	}
	for _, name := range base.glob(path.Join(root, ".claude-flow", "*")) {
		switch {
		case path.Base(name) == "custom-tools.md":
			for _, match := range toolHandler().FindAllStringSubmatch(base.text(name), -1) {
				commands = append(commands, strings.Trim(match[1], "` \r"))
			}
		case oneOf(stem(name), "mcp-servers custom-tools"):
			doc, _ := parseYAML(base.text(name)) // the gateway runs nothing from a broken file
			find(map[string]any(doc))
		}
	}
	for _, command := range commands {
		if base.has(path.Join(root, command)) {
			commands = append(commands, "./"+command) // a handler may be a bare file name
		}
	}
	g.guardScripts(base, root, commands, "which claude-flow's gateway runs")
}

// changesHookKeys reports whether a manifest's git hooks changed.
func changesHookKeys(base, work *snapshot, name string) bool {
	if !strings.EqualFold(path.Base(name), "package.json") || inFolder(name, "node_modules fixtures "+dataFolders) {
		return false
	}
	before, _ := parseJSON(base.text(name))
	content, readErr := work.read(work.resolve(name))
	after, err := parseJSON(content)
	if readErr != nil {
		return true
	}
	if err != nil {
		after = nil // npm reads no hooks from it
	}
	keys := [][]string{{"config", "ghooks"}, {"config", "pre-git"}}
	for key := range strings.FieldsSeq("husky simple-git-hooks gitHooks git-hooks pre-commit precommit pre-push lint-staged nano-staged") {
		keys = append(keys, []string{key})
	}
	return slices.ContainsFunc(keys, func(key []string) bool { return !reflect.DeepEqual(before.get(key...), after.get(key...)) })
}
