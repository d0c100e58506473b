package definition

import (
	"path"
	"slices"
	"strings"
)

// manifestPartial returns how to restore a file of which only some keys or rules define the checks, or nil for any other.
func (c *comparison) manifestPartial(name string) (partial, Kind) {
	if c.usage.recipes[name] != nil {
		return c.restoreMakefile, Script
	}
	switch base := path.Base(name); {
	case base == "package.json":
		return byKeys(jsonFormat(), c.putBackPackageJSON), Settings
	case base == "pnpm-workspace.yaml":
		return byKeys(yamlFormat(), c.putBackPNPMWorkspace), Settings
	case oneOf(base, "tsconfig.json tsconfig.*.json") && c.usage.runs("tsc vue-tsc tsd") && c.hadFilesBeside(name):
		return byKeys(jsonFormat(), putBackTSConfig), Settings
	case base == ".npmrc":
		return restoreNPMRC, Settings
	case base == "pyproject.toml":
		return byKeys(tomlFormat(), c.putBackPyproject), Settings
	case base == "setup.cfg" || base == "tox.ini":
		return c.restorePythonINI, Settings
	case base == "setup.py" && c.usage.named[name] == "":
		return restoreSetupPy, Settings
	case isRequirements(name):
		return restoreRequirements, Settings
	case base == "Cargo.toml":
		return byKeys(tomlFormat(), c.putBackCargo), Settings
	case base == "go.mod":
		return c.restoreGoMod, Settings
	case base == "go.work":
		return c.restoreGoWork, Settings
	case base == ".gitattributes":
		return c.restoreAttributes, Settings
	case c.isOtherBuildFile(name):
		return restoreOtherBuildFile, Script
	}
	return nil, ""
}

// hadFilesBeside reports whether a file's folder is on the base, so that a new manifest there could take over its files.
func (c *comparison) hadFilesBeside(name string) bool { return c.base.hasFolder(path.Dir(name)) }

// restoreLines puts back the lines of a file that matter, and keeps the work's other lines.
func restoreLines(before, after string, matters func(line string) bool) string {
	split := func(content string) (mattering, other []string) {
		for line := range strings.Lines(content) {
			if line = strings.TrimRight(line, "\r\n") + "\n"; matters(strings.TrimSpace(line)) {
				mattering = append(mattering, line)
			} else {
				other = append(other, line)
			}
		}
		return mattering, other
	}
	wanted, baseOther := split(before)
	have, other := split(after)
	switch {
	case slices.Equal(wanted, have):
		return after
	case slices.Equal(baseOther, other):
		return before
	}
	return strings.Join(append(other, wanted...), "")
}

// restoreAttributes puts back the attributes that change how a file of the checks is written out.
func (c *comparison) restoreAttributes(name, before, after string) (string, error) {
	return restoreLines(before, after, func(line string) bool {
		fields := strings.Fields(line)
		if len(fields) < 2 || line[0] == '#' {
			return false
		}
		rewrites := slices.ContainsFunc(fields[1:], func(attribute string) bool {
			attribute, _, _ = strings.Cut(strings.TrimLeft(attribute, "-!"), "=")
			return !oneOf(attribute, "diff merge whitespace linguist-* gitlab-* export-* delta encoding conflict-marker-size lockable")
		})
		pattern := path.Join(path.Dir(name), fields[0])
		if !strings.Contains(fields[0], "/") {
			pattern = path.Join(path.Dir(name), "**", fields[0])
		}
		return rewrites && (strings.HasPrefix(line, "[attr]") || line[0] == '"' || slices.ContainsFunc(c.base.glob(pattern), c.definesChecks))
	}), nil
}

func (c *comparison) definesChecks(name string) bool {
	restore, _ := c.manifestPartial(name)
	return restore != nil || c.usage.kindOf(name) != "" || c.tests.kindOf(name) != "" || c.settingsKind(name) != ""
}
