package results

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Cargo starts each test binary through libtestShim, and doc tests through rustdocShim. Both pass libtest's --logfile, which names
// every test even under -q, and which a test's output does not reach.
const (
	libtestShim = "claude-flow-libtest"
	rustdocShim = "claude-flow-rustdoc"
)

// runCargo runs cargo, with the shims if the command is `cargo test`. It does not return.
func runCargo(scratch string, args []string) {
	env := os.Environ()
	if !isCargoTest(args) || hasOwnRunner(args, env) {
		replaceProcess("cargo", args, env)
	}
	shims := shimFolder(scratch, libtestShim)
	env = prepend(env, "PATH", shims, ":") // Cargo would split the runner's whole path at its spaces
	env = set(env, "RUSTDOC", filepath.Join(shims, rustdocShim))
	for _, name := range runnerVariables() {
		env = set(env, name, libtestShim)
	}
	var build cargoBuild
	lines := &lineWriter{handle: build.handle}
	cmd := command("cargo", args, env)
	cmd.Stderr, cmd.WaitDelay = io.MultiWriter(os.Stderr, lines), lingerTime
	if isSameFile(os.Stdout, os.Stderr) { // one pipe keeps their order
		cmd.Stdout = cmd.Stderr
	}
	state := run(cmd)
	if !state.Success() && !build.ranTests {
		report := createReport(scratch)
		for _, suite := range build.failed {
			report.write(suite, Test{Suite: suite, Status: Failed, Message: build.message.text})
		}
	}
	exitLike(state)
}

var notCompiled = text.LazyRegexp("^error: could not compile `([^`]+)`" + `(?: \(\w+ "([^"]+)")?`)

// cargoBuild reads Cargo's standard error, for the targets that did not compile.
type cargoBuild struct {
	failed  []string
	message excerpt
	// ranTests says that the build succeeded, so that any compiler's error was printed by a test.
	ranTests bool
}

func (b *cargoBuild) handle(line string) {
	line = text.StripControls(line)
	switch match := notCompiled().FindStringSubmatch(line); {
	case match != nil:
		b.failed = append(b.failed, cargoSuite(match[1], cmp.Or(match[2], match[1])))
	case hasAnyPrefix(line, "error: test failed", "error: doctest failed"):
		b.ranTests = true
	case b.message.text != "" || strings.HasPrefix(line, "error"):
		b.message.add(line)
	}
}

// cargoSuite names a target as "package::target", or by its package alone if the two have one name.
func cargoSuite(pkg, target string) string {
	if target = strings.ReplaceAll(target, "-", "_"); target != strings.ReplaceAll(pkg, "-", "_") {
		return pkg + "::" + target
	}
	return pkg
}

func isCargoTest(args []string) bool {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"--color", "--config", "-C", "-Z"}, arg):
			i++
		case !hasAnyPrefix(arg, "-", "+"):
			return arg == "test" || arg == "t"
		}
	}
	return false
}

// runnerVariables name the program through which Cargo starts a binary for this machine.
func runnerVariables() []string {
	prefix := "CARGO_TARGET_" + map[string]string{"amd64": "X86_64", "arm64": "AARCH64"}[runtime.GOARCH]
	if runtime.GOOS == "darwin" {
		return []string{prefix + "_APPLE_DARWIN_RUNNER"}
	}
	return []string{prefix + "_UNKNOWN_LINUX_GNU_RUNNER", prefix + "_UNKNOWN_LINUX_MUSL_RUNNER"}
}

var runnerSetting = text.LazyRegexp(`\b(runner|rustdoc)["']?\s*=`)

// hasOwnRunner reports whether Cargo may be told of a runner or a rustdoc already, which the shims would replace.
func hasOwnRunner(args, env []string) bool {
	if slices.ContainsFunc(append(runnerVariables(), "RUSTDOC", "CARGO_BUILD_RUSTDOC"), func(name string) bool { return text.Getenv(env, name) != "" }) ||
		slices.ContainsFunc(args, func(arg string) bool { return hasAnyPrefix(arg, "--config", "-C") }) {
		return true
	}
	dirs := []string{cmp.Or(text.Getenv(env, "CARGO_HOME"), filepath.Join(text.Getenv(env, "HOME"), ".cargo")), "/.cargo"}
	for dir, _ := os.Getwd(); len(dir) > 1; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(dir, ".cargo"))
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		current, _ := os.ReadFile(filepath.Join(dir, "config.toml"))
		old, _ := os.ReadFile(filepath.Join(dir, "config"))
		return runnerSetting().Match(current) || runnerSetting().Match(old)
	})
}

// testEnv is the environment that Cargo would have given a test.
func testEnv(scratch string) []string {
	env := set(withoutHooks(os.Environ(), scratch), "RUSTDOC", "")
	for _, name := range runnerVariables() {
		env = set(env, name, "")
	}
	return env
}

// logOption has libtest write its log to the first extra file.
const logOption = "--logfile=/dev/fd/3"

// runTestBinary does not return.
func runTestBinary(scratch string, args []string) {
	if slices.Contains(args, "--list") {
		replaceProcess(args[0], args[1:], testEnv(scratch))
	}
	suite := cargoSuite(os.Getenv("CARGO_PKG_NAME"), targetName(args[0]))
	if mayLog(args) && hasLibtest(args[0]) {
		args = slices.Insert(args, 1, logOption)
	}
	runLibtest(scratch, suite, args)
}

// runRustdoc does not return.
func runRustdoc(scratch string, args []string) {
	rustdoc := filepath.Join(filepath.Dir(os.Getenv("CARGO")), "rustdoc")
	if !isExecutable(rustdoc) {
		rustdoc = "rustdoc"
	}
	if !slices.Contains(args, "--test") || slices.Contains(args, "--list") {
		replaceProcess(rustdoc, args, testEnv(scratch))
	}
	// Cargo passes the runner on, for the binary of each doc test.
	if i := slices.Index(args, libtestShim); i > 0 && strings.HasSuffix(args[i-1], "runtool") {
		args = slices.Delete(args, i-1, i+1)
	}
	if mayLog(args) {
		args = slices.Insert(args, 0, "--test-args", logOption)
	}
	runLibtest(scratch, os.Getenv("CARGO_PKG_NAME")+docSuffix, slices.Insert(args, 0, rustdoc))
}

func mayLog(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "--logfile") })
}

// hasLibtest reports whether a binary has libtest's help for --logfile in it. A harness of the project's own may refuse the option.
func hasLibtest(binary string) bool {
	file, err := os.Open(binary)
	if err != nil {
		return false
	}
	defer file.Close()
	help, chunk := []byte("Write logs to the specified file"), make([]byte, 1<<20)
	for offset := int64(0); ; offset += int64(len(chunk) - len(help)) {
		n, err := file.ReadAt(chunk, offset)
		if found := bytes.Contains(chunk[:n], help); found || err != nil {
			return found
		}
	}
}

// runLibtest runs a harness and records its tests. It does not return.
func runLibtest(scratch, suite string, args []string) {
	cmd := command(args[0], args[1:], testEnv(scratch))
	logReader, logWriter, err := os.Pipe() // not a file, which rustdoc would empty before each of its two runs
	if err != nil {
		exitUnstarted(err)
	}
	var log bytes.Buffer
	logRead := make(chan struct{})
	go func() {
		defer close(logRead)
		_, _ = io.Copy(&log, logReader)
	}()
	var printed libtestText
	lines := &lineWriter{handle: printed.handle}
	cmd.ExtraFiles, cmd.WaitDelay = []*os.File{logWriter}, lingerTime
	cmd.Stdout, cmd.Stderr = withoutLogWarning{io.MultiWriter(os.Stdout, lines)}, withoutLogWarning{os.Stderr}
	if isSameFile(os.Stdout, os.Stderr) { // one pipe keeps their order
		cmd.Stderr = cmd.Stdout
	}

	report := createReport(scratch)
	report.write("suite", Test{Suite: suite, Status: running})
	state := run(cmd)
	lines.flush()
	logWriter.Close()
	_ = logReader.SetReadDeadline(time.Now().Add(lingerTime))
	<-logRead

	if slices.Contains(args, logOption) {
		printed.replaceResults(log.String())
	}
	tests := printed.tests(suite)
	for i, t := range tests {
		report.write(strconv.Itoa(i), t)
	}
	if state.Success() || slices.ContainsFunc(tests, func(t Test) bool { return t.Status == Failed }) {
		report.write("suite", Test{Status: withdrawn})
	} else {
		report.write("suite", Test{Suite: suite, Status: Failed, Message: "the test binary ended with " + state.String()})
	}
	exitLike(state)
}

func isSameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// withoutLogWarning drops what libtest says about the option that the shim added. It comes in one write, with no newline.
type withoutLogWarning struct{ io.Writer }

func (w withoutLogWarning) Write(p []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(p, []byte("warning: `--logfile` is deprecated"), nil))
	return len(p), err
}
