package setup

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
)

type packageJSON struct {
	Scripts        struct{ Test string }
	PackageManager string
	// Workspaces is a list of patterns or, for Yarn, an object that has one.
	Workspaces json.RawMessage
}

func readPackageJSON(f folder) (manifest packageJSON) {
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // one that cannot be read has no scripts
	return manifest
}

// hasTests is false for the script that `npm init` writes, which always fails.
func (m packageJSON) hasTests() bool {
	return m.Scripts.Test != "" && !strings.Contains(m.Scripts.Test, "no test specified")
}

// nodeManager is the commands of a package manager. testAll, if it has one, tests each member of a workspace that has a test script.
type nodeManager struct{ install, test, testAll string }

func proposeNode(f folder) Proposal {
	if !f.has("package.json", "pnpm-workspace.yaml") {
		return Proposal{}
	}
	manifest := readPackageJSON(f)
	manager := chooseNodeManager(f, manifest)
	p := Proposal{WorktreeSetup: []string{manager.install}}
	if manifest.hasTests() {
		p.Verify = []string{manager.test}
		return p
	}
	canTestAll := manager.testAll != ""
	for _, dir := range f.members("package.json", workspacePatterns(f, manifest)) {
		if member := readPackageJSON(f.sub(dir)); member.hasTests() {
			p.Verify = append(p.Verify, runIn(dir, manager.test))
		} else if member.Scripts.Test != "" {
			canTestAll = false
		}
	}
	if canTestAll && len(p.Verify) > 0 { // which also takes in members that are added later
		p.Verify = []string{manager.testAll}
	}
	return p
}

func workspacePatterns(f folder, manifest packageJSON) []string {
	var listed struct{ Packages []string }
	// Each form that does not fit leaves the list as it is.
	_ = json.Unmarshal(manifest.Workspaces, &listed.Packages)
	_ = json.Unmarshal(manifest.Workspaces, &listed)
	if f.has("pnpm-workspace.yaml") {
		_ = yaml.Unmarshal([]byte(f.read("pnpm-workspace.yaml")), &listed)
	}
	return listed.Packages
}

// chooseNodeManager believes the field packageManager before any lock file, which may be left from another.
func chooseNodeManager(f folder, manifest packageJSON) nodeManager {
	name, version, _ := strings.Cut(manifest.PackageManager, "@")
	is := func(manager string, files ...string) bool { return name == manager || name == "" && f.has(files...) }
	locked := func(flag string, lockFiles ...string) string {
		if f.has(lockFiles...) {
			return " " + flag
		}
		return ""
	}
	switch {
	case is("pnpm", "pnpm-lock.yaml", "pnpm-workspace.yaml"):
		pnpm := throughCorepack("pnpm", name != "" && !onPath("pnpm"))
		return nodeManager{pnpm + " install" + locked("--frozen-lockfile", "pnpm-lock.yaml"), pnpm + " test", pnpm + " --recursive run test"}
	case is("yarn", "yarn.lock", ".yarnrc.yml"):
		lock := f.read("yarn.lock")
		if strings.HasPrefix(version, "1.") || version == "" && !strings.Contains(lock, "__metadata:") && !f.has(".yarnrc.yml") {
			yarn := throughCorepack("yarn", name != "" && !onPath("yarn"))
			return nodeManager{yarn + " install" + locked("--frozen-lockfile", "yarn.lock"), yarn + " test", ""}
		}
		// Yarn 1 hands over to a later one that is in the repository, and otherwise refuses.
		yarn := throughCorepack("yarn", name != "" && (!onPath("yarn") || isYarn1() && !strings.Contains(f.read(".yarnrc.yml"), "yarnPath")))
		berry := nodeManager{yarn + " install" + locked("--immutable", "yarn.lock"), yarn + " test", ""}
		if version != "" && !strings.HasPrefix(version, "2.") && !strings.HasPrefix(version, "3.") { // in which foreach is a plugin
			berry.testAll = yarn + " workspaces foreach --worktree --exclude . run test"
		}
		return berry
	case is("bun", "bun.lock", "bun.lockb"):
		return nodeManager{"bun install" + locked("--frozen-lockfile", "bun.lock", "bun.lockb"), "bun run test", ""}
	}
	npm := nodeManager{"npm install --no-package-lock", "npm test", "npm test --workspaces --if-present"}
	if f.has("package-lock.json", "npm-shrinkwrap.json") {
		npm.install = "npm ci"
	}
	return npm
}

// throughCorepack returns the command of a package manager, which Corepack fetches if that is needed.
func throughCorepack(manager string, needed bool) string {
	if needed && onPath("corepack") {
		return "corepack " + manager
	}
	return manager
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// isYarn1 goes by where it is installed, since asking yarn could run the repository's code.
func isYarn1() bool {
	program, _ := exec.LookPath("yarn")
	program, _ = filepath.EvalSymlinks(program)
	return !strings.Contains(program, "corepack") && !strings.Contains(program, "@yarnpkg") && !strings.Contains(program, "berry")
}
