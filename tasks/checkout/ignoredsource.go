package checkout

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// An ignored file that looks like source costs an attempt, so where a build could have made it, it does not count.

func setOf(words string) nameSet {
	set := nameSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// writtenExtensions are those of files that people write and builds seldom do. builtExtensions are those that both do.
	writtenExtensions = setOf(".ts .tsx .mts .cts .jsx .vue .svelte .astro .scss .sass .less .coffee .go .rs .py .pyx .rb .php .kt .scala .swift .cs .fs .dart .ex .exs .erl .hs .clj .lua .pl .r .jl .zig .proto .graphql .tf .y .l")
	builtExtensions   = setOf(".js .mjs .cjs .css .html .c .h .cc .cpp .hpp .m .java .sh .sql")
	generatedName     = text.LazyRegexp(`(?i)\.d\.[cm]?ts$|[._-](min|bundle|gen|generated|g|pb|pb2|pb2_grpc|tmp|local)\.\w+$|^_version\.py$|(^|/)(_*generated_*|[^/]+\.egg-info|site-packages|CMakeFiles)/`)
	generatedText     = text.LazyRegexp(`(?i)do not edit|@generated|auto-?generated|generated (by|from|with|file|code)|sourceMappingURL=`)
	// outputFolders, beside a manifest, hold only what tools make. mixedFolders may hold source instead.
	outputFolders = setOf("dist target coverage htmlcov vendor deps _build _site obj tmp temp venv Pods DerivedData storybook-static playwright-report test-results")
	mixedFolders  = setOf("build out output bin lib es esm cjs gen public static site docs")
	manifests     = strings.Fields("package.json Cargo.toml go.mod pyproject.toml setup.py pom.xml build.gradle build.gradle.kts CMakeLists.txt Makefile Gemfile composer.json mix.exs")
)

// maxSourceBytes is more than anyone writes in one file.
const maxSourceBytes = 512 << 10

type sourceFinder struct {
	top     string
	tracked nameSet
	// stems has the tracked files' base names, without their extensions. It is filled when first needed.
	stems nameSet
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (s *sourceFinder) hasTrackedStem(name string) bool {
	if s.stems == nil {
		s.stems = nameSet{}
		for tracked := range s.tracked {
			if !strings.HasSuffix(tracked, "/") {
				s.stems[stem(tracked)] = true
			}
		}
	}
	return s.stems[stem(name)]
}

// compiledInPlace reports whether a file has a tracked one beside it that it could be made from.
func (s *sourceFinder) compiledInPlace(name string) bool {
	for extension := range writtenExtensions {
		if s.tracked[strings.TrimSuffix(name, path.Ext(name))+extension] {
			return true
		}
	}
	return false
}

func (s *sourceFinder) looksLikeSource(f diskFile) bool {
	extension := strings.ToLower(path.Ext(f.name))
	built := builtExtensions[extension]
	if !built && !writtenExtensions[extension] || f.Mode.Type() == fs.ModeSymlink || f.Size > maxSourceBytes ||
		generatedName().MatchString(f.name) || generatedName().MatchString(path.Base(f.name)) {
		return false
	}
	if built && s.compiledInPlace(f.name) {
		return false
	}
	for folder := range folders(f.name) {
		switch base := path.Base(folder); {
		case s.tracked[folder]:
		case strings.HasPrefix(base, ".") && base != ".github", outputFolders[base] && s.besideManifest(folder):
			return false
		case mixedFolders[base] && s.besideManifest(folder):
			// A build compiles files to there, or copies them as setuptools does.
			if built && (base != "lib" || s.hasTrackedStem(f.name)) || extension == ".py" && base == "build" && s.hasTrackedStem(f.name) {
				return false
			}
		}
	}
	content, err := readIn(s.top, f.name)
	ends := content[:min(len(content), 1000)] + content[max(0, len(content)-300):]
	return err == nil && !generatedText().MatchString(ends)
}

// besideManifest reports whether a folder is at the top of the repository or of a package.
func (s *sourceFinder) besideManifest(folder string) bool {
	parent, _ := path.Split(strings.TrimSuffix(folder, "/"))
	return parent == "" || slices.ContainsFunc(manifests, func(manifest string) bool { return s.tracked[parent+manifest] })
}

// IgnoredSource returns the ignored files that the work made and that look like source, but for those that the set-up or a check has made again since End.
// anyNew says that one of them is not among what the task's last attempt left out, which is before.
func (t *Tree) IgnoredSource(before []tasks.LeftOut) (names []string, anyNew bool) {
	named, asFiles := nameSet{}, nameSet{}
	for _, item := range before {
		named[item.Name] = named[item.Name] || item.Reason == reasonSource
	}
	for _, f := range t.leftOut.sources {
		if now, err := filetree.Stat(filepath.Join(t.top, f.name)); err != nil || now.Stamp == f.Stamp {
			names = append(names, f.name)
			asFiles.addWithFolders(f.name)
			anyNew = anyNew || !named["./"] && !named.covers(f.name) && !t.leftOut.putBack[f.name]
		}
	}
	return fold(names, asFiles), anyNew
}
