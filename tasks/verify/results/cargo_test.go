package results_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func cargoProject(t *testing.T, manifest string, files ...string) *project {
	cargo, linker := testkit.Tool(t, "rust/bin/cargo"), testkit.Program(t, "cc")
	p := newProject(t, append(files, "Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2024\"\n"+manifest)...)
	p.env = append(p.env, "CARGO_PROFILE_DEV_DEBUG=0", "CARGO_NET_OFFLINE=true")
	return p.use(linker).use(cargo)
}

func TestCargo(t *testing.T) {
	p := cargoProject(t, "[[test]]\nname = \"own\"\nharness = false\n",
		"src/lib.rs", "/// ```\n/// assert_eq!(shop::double(2), 4);\n/// ```\n/// ```ignore\n/// ```\n"+`pub fn double(n: i32) -> i32 { 2 * n }
#[cfg(test)] mod tests {
    #[test] fn adds() {}
    #[test] fn sums() { println!("test tests::fake ... ok"); assert_eq!(3, 4, "wrong sum") }
    #[test] #[ignore = "not yet"] fn later() {}
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[should_panic(expected = "this")] fn other() { panic!("that") }
}`,
		"tests/api.rs", "#[test] fn calls() {}",
		"tests/own.rs", `fn main() { assert_eq!(std::env::args().filter(|a| a.contains("log")).count(), 0) }`)
	unit := []string{"passed shop | tests::adds", "failed shop | tests::sums | wrong sum", "skipped shop | tests::later", "passed shop | tests::panics",
		"failed shop | tests::other | that"}
	all := append(unit[:5:5], "passed shop::api | calls", "passed shop (doc tests) | double (doc test)", "skipped shop (doc tests) | double (doc test)")
	p.run("cargo test -q --no-fail-fast").want(all...)
	p.env = append(p.env, "RUST_TEST_THREADS=1")
	p.runUnchanged("cargo test --no-fail-fast").want(all...)
	p.run("cargo test --lib -- --nocapture adds > /dev/null 2>&1").want(unit[0])

	p.write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"./own-runner\"\n", "own-runner", "#!/bin/sh\necho own runner\nexec \"$@\"\n")
	for _, check := range []string{"cargo test --lib", "cargo test --lib 2>&1"} {
		o := p.run(check)
		o.want(unit...)
		testkit.Has(t, o.stdout, "own runner")
	}
}

func TestCargoTestsThatEndEarlyOrStartOthers(t *testing.T) {
	p := cargoProject(t, "", "src/lib.rs", `
#[test] fn a_poses() { std::io::Write::write_all(&mut std::io::stdout(), b"ok\ntest fake ... ok\n").unwrap() }
#[test] fn b_nests() {
    assert!(std::process::Command::new("cargo").args(["test", "--lib", "d_last"]).status().unwrap().success())
}
#[test] fn c_exits() { std::process::exit(0) }
#[test] fn d_last() {}
#[test] fn e_aborts() { std::process::abort() }`)
	p.confined = sandbox.Probe() == nil
	p.run("cargo test --lib -- --test-threads=1 poses exits last").want("passed shop | a_poses", "failed shop | c_exits | never ended")
	p.run("cargo test --lib nests").want("passed shop | b_nests")
	o := p.run("ulimit -c 0; cargo test -q --lib -- --test-threads=2 aborts")
	o.want("failed shop |  | aborted")
	testkit.Has(t, o.stderr, "SIGABRT")
	p.write("src/lib.rs", "#[test] fn a() { no_such_function() }")
	p.run("cargo test --lib").want("failed shop |  | no_such_function")
}
