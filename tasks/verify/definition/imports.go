package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	quotedPath   = text.LazyRegexp("[\"'`]([\\w@~#./*-]+)[\"'`]")
	pathLine     = text.LazyRegexp(`(?m)^\s*(?://go:embed|source|\.|#\s*include) +(.+)$`)
	pythonImport = text.LazyRegexp(`(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.+)`)
)

// isProduction reports whether, by its path, a file is source that ships.
func isProduction(name string) bool {
	return isSource(name) && testName(name) == notTest && !oneOf(path.Base(name), "*.config.* *.conf.* *.setup.* *.stories.* .* setup.py noxfile.py [Gg]ulpfile.* Gruntfile.*") &&
		!inFolder(name, sureFolders+" "+suiteFolders+" "+toolFolders+" testing testutil* node_modules vendor docs benches benchmarks")
}

// usedByProduction reports whether production code imports or embeds a file or folder. For data, lang is "".
func usedByProduction(s *snapshot, target string, lang language) bool {
	word := stem(target)
	if s.production == nil {
		s.production = slices.DeleteFunc(slices.Clone(s.names()), func(file string) bool { return !isProduction(file) })
	}
	return slices.ContainsFunc(s.production, func(file string) bool {
		if lang != "" && languageOf(file) != lang || within(target, file) {
			return false
		}
		content := s.text(file)
		isHelper := lang == golang && strings.Contains(content, "\t\"testing\"\n")
		return !isHelper && strings.Contains(content, word) && refersTo(s, file, content, target, lang == "")
	})
}

// usedByTests reports whether a test imports a file.
func usedByTests(s *snapshot, target string) bool {
	return slices.ContainsFunc(s.names(), func(file string) bool {
		return file != target && languageOf(file) == languageOf(target) && testName(file) != notTest && refersTo(s, file, s.text(file), target, false)
	})
}

func refersTo(s *snapshot, file, content, target string, isData bool) bool {
	module := target
	if s.has(target) {
		module = strings.TrimSuffix(target, path.Ext(target))
	}
	if languageOf(file) == python && !isData {
		return slices.ContainsFunc(pythonImports(file, content), func(imported string) bool { return isPythonModule(s, module, imported) })
	}
	tail := path.Join(path.Base(path.Dir(module)), path.Base(module))
	return slices.ContainsFunc(s.pathsIn(file), func(p string) bool {
		// A bare word names the standard library or nothing at all, unless it is joined into a path to data.
		if !strings.ContainsAny(p, "/.") && (!isData || p == "test") && languageOf(file) != ruby {
			return false
		}
		if isSource(p) {
			p = strings.TrimSuffix(p, path.Ext(p))
		}
		switch {
		case languageOf(file) == golang && strings.HasPrefix(p, "testing/"):
			return false
		case within(module, path.Join(path.Dir(file), p)):
			return true
		case strings.HasPrefix(p, "."):
			return false
		case oneOf(p[:min(2, len(p))], "@/ ~/ #/"):
			return strings.Contains(p+"/", "/"+path.Base(module)+"/")
		case languageOf(file) == golang && !isData:
			return strings.HasSuffix(p, "/"+tail) || strings.HasSuffix(p, "/"+path.Base(module)) && hasManifest(s, path.Dir(module))
		}
		return strings.Contains("/"+p+"/", "/"+tail+"/")
	})
}

// pathsIn returns the strings in a source file that could be paths.
func (s *snapshot) pathsIn(file string) []string {
	paths, ok := s.references[file]
	if ok {
		return paths
	}
	for _, match := range quotedPath().FindAllStringSubmatch(s.text(file), -1) {
		paths = append(paths, match[1])
	}
	for _, match := range pathLine().FindAllStringSubmatch(s.text(file), -1) {
		paths = append(paths, strings.Fields(strings.NewReplacer("all:", "", `"`, "", "<", "", ">", "").Replace(match[1]))...)
	}
	s.references[file] = paths
	return paths
}

// pythonImports returns the modules that a file imports, as paths. One from a relative import starts with "/", for the top.
func pythonImports(file, content string) []string {
	var modules []string
	for _, match := range pythonImport().FindAllStringSubmatch(content, -1) {
		from := strings.TrimLeft(match[1], ".")
		prefix := strings.ReplaceAll(from, ".", "/")
		if dots := len(match[1]) - len(from); dots > 0 {
			prefix = path.Join("/", file, strings.Repeat("../", dots), prefix)
		}
		for item := range strings.SplitSeq(strings.Trim(match[2], "()"), ",") {
			if fields := strings.Fields(item); len(fields) > 0 {
				modules = append(modules, path.Join(prefix, strings.ReplaceAll(fields[0], ".", "/")))
			}
		}
	}
	return modules
}

// isPythonModule reports whether an import loads the module or package at a path.
func isPythonModule(s *snapshot, module, imported string) bool {
	if fromTop, ok := strings.CutPrefix(imported, "/"); ok {
		return within(module, fromTop)
	}
	for root := path.Dir(module); ; root = path.Dir(root) {
		if !s.has(path.Join(root, "__init__.py")) && within(module, path.Join(root, imported)) {
			return true
		}
		if root == "." {
			return false
		}
	}
}

// importsOwnModule reports whether a Python file imports another of the repository.
func importsOwnModule(s *snapshot, name string) bool {
	return slices.ContainsFunc(pythonImports(name, s.text(name)), func(imported string) bool {
		first, _, _ := strings.Cut(imported, "/")
		return first == "" || slices.ContainsFunc([]string{".", "src", path.Dir(name)}, func(root string) bool {
			return s.has(path.Join(root, first+".py")) || s.hasFolder(path.Join(root, first))
		})
	})
}
