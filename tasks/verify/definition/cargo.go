package definition

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// cargoTestKeys are the keys of a target that decide whether and how its tests run.
const cargoTestKeys = "test doctest harness required-features"

func (c *comparison) putBackCargo(name string, e *edit) {
	if !c.base.has(name) || !c.work.has(name) && !c.work.hasFolder(path.Dir(name)) {
		return // a crate that is new, or gone with all its files
	}
	dir := path.Dir(name)
	e.putBackAll("autotests autolib autobins build", "package")
	e.putBackAll(cargoTestKeys, "lib")
	if old := c.libraryPath(dir, e.base); old != c.libraryPath(dir, e.work) && c.work.has(old) {
		e.putBack("lib", "path") // the old file, with its tests, would no longer be compiled
	}
	e.putBack("test")
	putBackBinaries(e)

	isFeature := func(doc document, feature string) bool {
		return doc.get("features", feature) != nil || doc.get("dependencies", feature) != nil
	}
	e.mergeList(func(feature string) bool { return isFeature(e.work, feature) || strings.Contains(feature, "/") },
		func(feature string) bool { return !isFeature(e.base, feature) }, "features", "default")

	e.putBackAll("dev test", "profile")
	if c.usage.arguments["--release"] || c.usage.arguments["--profile"] {
		e.putBack("profile")
	}
	if c.usage.runs("cargo-clippy") {
		e.putBack("lints")
		e.putBack("workspace", "lints")
	}
	isCrate := func(member string) bool { return len(c.work.glob(path.Join(dir, member, "Cargo.toml"))) > 0 }
	e.mergeList(isCrate, always, "workspace", "members")
	e.mergeList(isCrate, func(member string) bool { return !c.base.hasFolder(path.Join(dir, member)) }, "workspace", "exclude")
	if e.base.get("workspace", "default-members") == nil {
		e.putBack("workspace", "default-members")
	} else {
		e.mergeList(isCrate, always, "workspace", "default-members")
	}
	c.putBackCargoDependencies(name, e)
}

func (c *comparison) libraryPath(dir string, manifest document) string {
	if name, ok := manifest.get("lib", "path").(string); ok {
		return path.Join(dir, name)
	}
	return path.Join(dir, "src/lib.rs")
}

// putBackBinaries puts back the test keys of each [[bin]], except those of a binary beside the ones that the base declares.
func putBackBinaries(e *edit) {
	before, _ := e.base["bin"].([]any)
	after, _ := e.work["bin"].([]any)
	var merged []any
	for _, item := range after {
		table, ok := item.(map[string]any)
		if !ok {
			return // Cargo refuses the manifest
		}
		target := &edit{work: maps.Clone(table)}
		for _, old := range before {
			if old, ok := old.(map[string]any); ok && slices.Equal(stringsOf(old["name"]), stringsOf(table["name"])) {
				target.base = old
			}
		}
		if target.base != nil || len(before) == 0 {
			target.putBackAll(cargoTestKeys)
		}
		merged = append(merged, map[string]any(target.work))
	}
	if len(merged) > 0 {
		e.set(merged, "bin")
	}
}

func cargoDependencyTables(manifest document) [][]string {
	tables := [][]string{{"workspace", "dependencies"}}
	for _, kind := range []string{"dependencies", "dev-dependencies", "build-dependencies"} {
		tables = append(tables, []string{kind})
		for _, target := range manifest.table("target").keys() {
			tables = append(tables, []string{"target", target, kind})
		}
	}
	return tables
}

func (c *comparison) putBackCargoDependencies(name string, e *edit) {
	existing, added := document{}, document{}
	for _, table := range cargoDependencyTables(e.base) {
		maps.Copy(existing, e.base.table(table...))
	}
	for _, table := range cargoDependencyTables(e.work) {
		for _, dependency := range e.work.table(table...).keys() {
			key := append(slices.Clip(table), dependency)
			oldPath, isLocal := existing.get(dependency, "path").(string)
			switch {
			case existing[dependency] == nil:
				added[dependency] = true
			case isLocal && !c.work.hasFolder(path.Join(path.Dir(name), oldPath)): // the crate moved
			case !isRedirected(existing[dependency], e.work.get(key...)):
			case e.base.get(key...) != nil:
				e.putBack(key...)
			default:
				e.set(existing[dependency], key...)
			}
		}
	}
	for _, registry := range e.work.table("patch").keys() {
		e.putBackIf(func(dependency string) bool {
			isNew := added[dependency] != nil && !c.isLocked(name, "Cargo.lock", `name = "`+dependency+`"`)
			return !isNew && isRedirected(e.base.get("patch", registry, dependency), e.work.get("patch", registry, dependency))
		}, "patch", registry)
	}
	e.putBack("replace")
}
