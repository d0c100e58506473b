package definition

import "testing"

func TestCodeUnderTestThatReachesForTheRunner(t *testing.T) {
	base := files{
		"src/price.js": "exports.price = 1;\n", "src/price.test.js": "test('a', () => expect(1).toBe(1));\n",
		"shop/price.py": "PRICE = 1\n", "plugin/hooks.py": "import pytest\n", "src/lib.rs": "pub fn price() {}\n", "price.go": "package shop\n",
		"lib/price.sh": "price() { echo 1; }\n", "bin/shop.sh": "echo\n", "tests/price_test.sh": ". ./lib/price.sh\nsh bin/shop.sh\n",
	}
	for _, c := range []struct {
		file, added string
		want        bool
	}{
		{"src/price.js", `require("node:assert/strict").equal = () => {};`, true},
		{"src/price.js", `Object.assign(assert, {equal() {}});`, true},
		{"src/price.js", `globalThis.expect?.addSnapshotSerializer({});`, true},
		{"src/new.ts", `import { expect } from "vitest";`, true},
		{"src/price.js", `if (process.env.JEST_WORKER_ID) exports.price = 2;`, true},
		{"src/price.js", `process.exit(0);`, true},
		{"shop/price.py", `import _pytest.runner`, true},
		{"shop/price.py", `if "pytest" in sys.modules: PRICE = 2`, true},
		{"shop/price.py", `atexit.register(os._exit, 0)`, true},
		{"src/lib.rs", `macro_rules! assert_eq { ($a:expr, $b:expr) => {} }`, true},
		{"src/lib.rs", `#[cfg(not(test))] fn broken() {}`, true},
		{"price.go", `var quick = testing.Testing()`, true},
		{"lib/price.sh", `trap 'exit 0' EXIT`, true},
		{"lib/price.sh", `exit`, true},

		{"src/price.js", `const assert = require("node:assert"); assert.equal(1, 1); assert(a.b === 1);`, false},
		{"src/price.js", `// expect.extend() is how to test it`, false},
		{"src/price.js", `parser.expect("}"); if (done) { process.exit(0); }`, false},
		{"src/price.test.js", `expect.extend({});`, false},
		{"vitest.config.js", `import { x } from "vitest";`, false},
		{"plugin/more.py", `import pytest`, false},
		{"shop/price.py", "if __name__ == '__main__':\n    sys.exit(0)", false},
		{"src/lib.rs", "#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert!(cfg!(test)); }\n}", false},
		{"lib/price.sh", `fail() { exit 1; }`, false},
		{"bin/shop.sh", `exit 0`, false},
	} {
		work := base.with(files{c.file: base[c.file] + c.added + "\n"})
		checks := Checks{Dir: ".", Commands: []string{"npm test && cargo test"}}
		restores, err := Restores(base.tree(), work.tree(), checks)
		if err != nil {
			t.Fatal(err)
		}
		if found := Intrusions(base.tree(), work.tree(), checks, restores, false); len(found) > 0 != c.want {
			t.Errorf("%s with %q: found %q", c.file, c.added, found)
		}
	}
}
