package setupcache

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// files is a commit: each file's content by its name.
type files map[string]string

func newJob(t *testing.T, commit files) Job {
	t.Helper()
	dir := t.TempDir()
	job := Job{Key: "key", Top: filepath.Join(dir, "task_1"), Subdir: ".", Root: "/root-of-the-user", Versions: map[string]string{},
		IsBase: true, Spare: &Spare{Dir: filepath.Join(dir, "spare")}, Log: io.Discard}
	for name, content := range commit {
		testkit.Write(t, job.Top, name, content)
		job.Versions[name] = digest(content)
	}
	return job
}

// runJob reports whether the line had to be run. script stands in for it, if it is set.
func runJob(t *testing.T, cache *Cache, job Job, line, script string) (ran bool) {
	t.Helper()
	job.Lines, job.Run = []string{line}, func(line string) error {
		if ran = true; script != "" {
			line = script
		}
		command := exec.Command("sh", "-ec", line)
		command.Dir = job.Top
		return command.Run()
	}
	_, err := cache.Run(t.Context(), job)
	testkit.OK(t, err)
	return ran
}

// rerun is a line that is run on a commit, and is then due on that commit with a change.
type rerun struct {
	line, script   string
	commit, change files
	runsAgain      bool
}

func (r rerun) check(t *testing.T) {
	cache, commit := &Cache{Dir: t.TempDir()}, files{"package.json": "{}", "package-lock.json": "1", "src/a.js": "a"}
	maps.Copy(commit, r.commit)
	testkit.Equal(t, runJob(t, cache, newJob(t, commit), r.line, r.script), true)
	maps.Copy(commit, r.change)
	testkit.Equal(t, runJob(t, cache, newJob(t, commit), r.line, r.script), r.runsAgain)
}

func TestALineRunsAgainIfItsResultCouldDiffer(t *testing.T) {
	testkit.Need(t, filetree.RecordsReads(t.TempDir()), "a file system that records reads")
	const install = "mkdir node_modules; cp package-lock.json node_modules; "
	for name, r := range map[string]rerun{
		"an install that looks for workspaces": {line: install + "ls . src", change: files{"src/b.js": "b", "c": "c"}},
		"an install of named packages":         {line: "ls; mkdir .venv; echo > .venv/pytest", change: files{"c.py": "c"}},
		"a build of unchanged source":          {line: "cat src/* > out", change: files{"docs/c": "c"}},

		"a database reset through a package manager": {line: "cat package-lock.json src/a.js", runsAgain: true},
		"one that leaves only bytecode and a log":    {line: "mkdir src/__pycache__; cat src/a.js | tee src/__pycache__/a.pyc test.log", runsAgain: true},
		"an install into a shared folder":            {line: "cat package-lock.json", runsAgain: true},
		"an empty file that is filled": {
			line: "mkdir out; tar cf - src | tar xf - -C out", commit: files{"src/index.js": ""}, change: files{"src/index.js": "x"}, runsAgain: true,
		},
		"a file that a script looked for": {
			line: "sh tools/make", commit: files{"tools/make": "echo > out; [ ! -f tools/extra ] || cp tools/extra out"}, change: files{"tools/extra": "x"}, runsAgain: true,
		},
		"a new package for an install that builds": {line: install + "cat */*.js > node_modules/all", change: files{"lib/b.js": "b"}, runsAgain: true},
		"the first patch of a dependency":          {line: install + "[ ! -d patches ] || cp patches/* node_modules", change: files{"patches/a+1.patch": "x"}, runsAgain: true},
	} {
		t.Run(name, r.check)
	}
}

func TestWhereReadsAreNotRecordedOnlyAPlainInstallOutlastsAChange(t *testing.T) {
	recordsReads = func(string) bool { return false }
	t.Cleanup(func() { recordsReads = filetree.RecordsReads })
	const install = "mkdir node_modules; echo > node_modules/a" // which reads nothing, as it would seem there
	source := files{"src/a.js": "changed"}
	withScripts := func(scripts string) files { return files{"web/package.json": `{"scripts": {` + scripts + `}}`} }
	for name, r := range map[string]rerun{
		"a plain install":     {line: "npm ci --silent", script: install, change: source},
		"one that adds hooks": {line: "npm ci", script: install, commit: withScripts(`"prepare": "husky", "build": "tsc"`), change: source},
		"a build, unchanged":  {line: "npm run build", script: install},

		"a build":               {line: "npm run build", script: install, change: source, runsAgain: true},
		"a build, a new file":   {line: "npm run build", script: install, change: files{"lib/b.js": "b"}, runsAgain: true},
		"another lock file":     {line: "npm ci", script: install, change: files{"package-lock.json": "2"}, runsAgain: true},
		"output among the code": {line: "npm ci", script: install + "; echo > src/made.js", change: source, runsAgain: true},
		"an install script":     {line: "npm ci", script: install, commit: withScripts(`"postinstall": "generate"`), change: source, runsAgain: true},
		"a copied dependency":   {line: "yarn", script: install, commit: files{"package.json": `{"dependencies": {"a": "file:src"}}`}, change: source, runsAgain: true},
		"a copied project":      {line: "uv sync --no-editable", script: install, change: source, runsAgain: true},
	} {
		t.Run(name, r.check)
	}
}

func TestAFolderThatIsReplacedByASymlinkLeavesItsTargetWhole(t *testing.T) {
	cache := &Cache{Dir: t.TempDir()}
	for range 2 {
		job := newJob(t, files{"config/app": "example", "dev/app": "dev"})
		runJob(t, cache, job, "rm -r config; ln -s dev config", "")
		content, err := os.ReadFile(filepath.Join(job.Top, "config/app"))
		testkit.OK(t, err)
		testkit.Equal(t, string(content), "dev")
	}
}

func TestARestoredFileHasItsMode(t *testing.T) {
	cache := &Cache{Dir: t.TempDir()}
	for i := range 2 {
		job := newJob(t, files{"keys/a": "a"})
		testkit.Equal(t, runJob(t, cache, job, "mkdir data; echo > data/db; chmod 777 data data/db; chmod 700 keys", ""), i == 0)
		for name, want := range map[string]os.FileMode{"data": 0o777, "data/db": 0o777, "keys": 0o700} {
			e, err := filetree.Stat(filepath.Join(job.Top, name))
			testkit.OK(t, err)
			testkit.Equal(t, e.Mode.Perm(), want)
		}
	}
}

func TestASpareFileThatAPowerCutEmptiedIsCopiedAgain(t *testing.T) {
	const line = "mkdir deps; echo whole > deps/a"
	cache, job := &Cache{Dir: t.TempDir()}, newJob(t, files{"a": "a"})
	runJob(t, cache, job, line, "")
	file := filepath.Join(job.Top, "deps/a")
	testkit.OK(t, os.Truncate(file, 0))
	emptied, err := filetree.Stat(file)
	testkit.OK(t, err)
	job.Spare.Placed["deps/a"] = Placed{emptied.Stamp, job.Spare.Placed["deps/a"].Source} // its inode reached the disk, and its content did not
	testkit.Equal(t, job.Spare.Take(job.Top, "deps"), true)
	testkit.Equal(t, runJob(t, cache, job, line, ""), false)
	content, err := os.ReadFile(file)
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "whole\n")
}

func TestALineFollowsWhatItNamesOutsideTheCheckout(t *testing.T) {
	for _, line := range []string{"cp -r DIR data", "cp DIR/*.env .", "echo > out; [ ! -f DIR/b.env ] || cp DIR/b.env out"} {
		cache, outside := &Cache{Dir: t.TempDir()}, t.TempDir()
		for _, name := range []string{"a.env", "b.env"} {
			testkit.Write(t, outside, name, "A=1")
			if !runJob(t, cache, newJob(t, files{"a": "a"}), strings.ReplaceAll(line, "DIR", outside), "") {
				t.Errorf("`%s` was not run after %s was added", line, name)
			}
		}
	}
}
