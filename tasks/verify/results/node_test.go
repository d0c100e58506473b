package results_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func nodeProject(t *testing.T, files ...string) *project {
	node := testkit.Tool(t, "bin/node")
	return newProject(t, files...).use(node)
}

// withPackage makes a runner and npm available, as an install would.
func (p *project) withPackage(name string) *project {
	modules := filepath.Dir(testkit.Tool(p.t, "node_modules/"+name))
	testkit.OK(p.t, os.MkdirAll(filepath.Join(p.top, "node_modules", ".bin"), 0o755))
	testkit.OK(p.t, os.Symlink(filepath.Join(modules, name), filepath.Join(p.top, "node_modules", name)))
	testkit.OK(p.t, os.Symlink(filepath.Join(modules, ".bin", name), filepath.Join(p.top, "node_modules", ".bin", name)))
	testkit.OK(p.t, os.Symlink(testkit.Tool(p.t, "npm"), filepath.Join(p.top, "node_modules", ".bin", "npm")))
	p.env = append(p.env, "npm_config_update_notifier=false", "NO_COLOR=1")
	return p.use(filepath.Join(p.top, "node_modules", ".bin", name))
}

func TestNodesRunner(t *testing.T) {
	const header = `const {test, describe, it, before} = require("node:test"), assert = require("node:assert");`
	p := nodeProject(t,
		"test/a.js", header+`
describe("cart", () => {
  it("adds", () => console.log("ok 9 - fake"));
  describe("total", () => { it("sums", () => assert.ok(false, "wrong sum")) });
  it.skip("later", () => {});
  it.todo("some day", () => assert.fail());
});
test("parent", async (t) => { await t.test("child", () => {}) });
test("twice", () => {}); test("twice", () => {});`,
		"test/empty.js", "",
		"run.js", `require("node:test").run({files: ["test/a.js"]}).resume()`,
		"test/broken.mjs", `throw new Error("cannot load")`,
		"early/exits.js", header+`test("first", () => {}); describe("group", () => { it("exits", () => process.exit(0)) }); test("last", () => {});`,
		"early/nests.js", header+`test("outer", () => {
  const {NODE_TEST_CONTEXT, ...env} = process.env;
  assert.match(require("child_process").execSync("node --test early/exits.js", {env}).toString(), /pass/);
});`)
	own := []string{
		"passed test/a.js | cart > adds", "failed test/a.js | cart > total > sums | wrong sum", "skipped test/a.js | cart > later",
		"skipped test/a.js | cart > some day", "passed test/a.js | parent", "passed test/a.js | parent > child",
		"passed test/a.js | twice", "passed test/a.js | twice",
	}
	all := append(own[:len(own):len(own)], "failed test/broken.mjs |  | cannot load")
	if other := os.Getenv("FLOW_TEST_NODE"); other != "" { // to try another release
		p.use(other)
	}
	p.runUnchanged("node --test --test-reporter=spec").want(all...)
	p.run("NODE_OPTIONS=--no-warnings node --test --test-reporter=junit --test-reporter-destination=own.xml").want(all...)
	testkit.Lacks(t, p.run("node --test --experimental-test-coverage test/a.js").stdout, ".cjs")
	p.run("node test/a.js").want(own...)
	p.run("node run.js").want(own...)
	p.run("node --test early/exits.js early/nests.js").want(
		"passed early/exits.js | first", "failed early/exits.js | group > exits | never ended", "passed early/nests.js | outer")
}

func TestOtherUsesOfNodeAreUnchanged(t *testing.T) {
	nodeProject(t).runUnchanged(`node -p process.execArgv; node --permission -p '"confined"'; node -e 'process.kill(process.pid)'; node missing.js`).want()
}

// sharedTests are the same for Jest and Vitest.
const sharedTests = `
describe("cart", () => {
  test("adds", () => {});
  describe("total", () => { test("sums", () => expect(3).toBe(4)) });
  test.skip("later", () => {});
  test.todo("some day");
});
test.each([1, 1])("case %i", () => {});`

var sharedResults = []string{
	"passed a.test.js | cart > adds", "failed a.test.js | cart > total > sums | 4", "skipped a.test.js | cart > later",
	"skipped a.test.js | cart > some day", "passed a.test.js | case 1", "passed a.test.js | case 1",
}

// focusedTests also starts another runner, whose test must not be reported.
const focusedTests = `test("not this", () => {});
test.only("this", () => { require("child_process").execFileSync("node", ["-e", "require('node:test')('inner', () => {})"]) }, 120000);`

var otherResults = []string{"failed broken.test.js |  | cannot load", "passed only.test.js | this", "skipped only.test.js | not this"}

func TestJest(t *testing.T) {
	p := nodeProject(t, "a.test.js", sharedTests, "only.test.js", focusedTests, "broken.test.js", `throw new Error("cannot load")`,
		"exits.test.js", `test("first", () => {}); test("exits", () => process.exit(0)); test("last", () => {});`,
		"package.json", `{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest"}, "jest": {"transform": {}}}`).withPackage("jest")
	p.runUnchanged("jest --no-cache a.test").want(sharedResults...)
	p.run("npm test -- --json --maxWorkers=2 only broken").want(otherResults...)
	p.run("jest exits").want("passed exits.test.js | first", "failed exits.test.js | exits | never ended")
}

func TestVitest(t *testing.T) {
	p := nodeProject(t, "a.test.js", sharedTests, "only.test.js", focusedTests, "broken.test.js", `throw new Error("cannot load")`,
		"vitest.config.mjs", `export default {test: {globals: true, reporters: ["tap-flat"]}}`,
		"package.json", `{"scripts": {"test": "vitest run"}}`).withPackage("vitest")
	p.runUnchanged("vitest run a.test").want(sharedResults...)
	p.run("npm test -- --reporter=junit --outputFile=own.xml only broken").want(otherResults...)
}

func TestMocha(t *testing.T) {
	p := nodeProject(t, "test/a.js", `const assert = require("assert");
describe("cart", () => {
  it("adds", () => console.log("ok 9 - fake"));
  describe("total", () => { it("sums", () => assert.ok(false, "wrong sum")) });
  it.skip("later", () => {});
  it("not here", function () { this.skip() });
  let tries = 0;
  it("settles", function () { this.retries(1); assert.ok(tries++) });
});`,
		"test/hook.js", `describe("store", () => { beforeEach(() => { throw new Error("no database") }); it("saves", () => {}) });`,
		"broken.js", `throw new Error("cannot load")`,
		"exits.js", `it("first", () => {}); it("exits", () => process.exit(0)); it("last", () => {});`,
		"nests.js", `it("not this", () => {});
it.only("outer", (done) => {
  require("child_process").execSync("mocha exits.js");
  const Mocha = require("mocha"), inner = new (Mocha.Mocha || Mocha)();
  inner.addFile("test/hook.js").run(() => done());
}).timeout(120000);`,
		"package.json", `{"scripts": {"test": "NODE_OPTIONS=--no-warnings mocha --check-leaks"}}`).withPackage("mocha")
	all := []string{
		"passed test/a.js | cart > adds", "failed test/a.js | cart > total > sums | wrong sum", "skipped test/a.js | cart > later",
		"skipped test/a.js | cart > not here", "passed test/a.js | cart > settles",
		"failed test/hook.js | store > saves | no database", "failed test/hook.js |  | no database",
	}
	p.runUnchanged("mocha --reporter tap").want(all...)
	p.run("npm test -- --parallel --jobs 2 --reporter xunit --reporter-option output=own.xml").want(all...)
	p.run("mocha broken.js; mocha --no-deprecation exits.js; mocha nests.js").want(
		"failed mocha |  | cannot load", "passed exits.js | first", "failed exits.js | exits | never ended", "passed nests.js | outer")
}
