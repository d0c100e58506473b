package definition

import (
	"path"
	"slices"
	"strings"
)

const (
	shells       = "sh bash dash zsh ksh ash"
	interpreters = shells + " python python[23] python3.* pypy* node nodejs tsx ts-node deno bun ruby perl php lua Rscript awk expect pwsh"
)

// program returns the name of what a call runs, without its folder or version.
func (c call) program() string {
	name, _, _ := strings.Cut(path.Base(c.args[0]), "@")
	return name
}

// unwrap returns the command that a wrapper such as env, timeout or npx runs.
func unwrap(c call) (call, bool) {
	rest, valueFlags := c.args[1:], ""
	subcommand := func(names string) bool {
		operands := skipFlags(rest, "--directory --project -C")
		if len(operands) == 0 || !oneOf(operands[0], names) {
			return false
		}
		rest = operands[1:]
		return true
	}
	switch name := c.program(); {
	case oneOf(name, "exec command time nohup setsid sudo stdbuf xvfb-run valgrind cross-env corepack busybox if then else do !"):
	case oneOf(name, "env nice xargs timeout dotenv"):
		valueFlags = "-u -n -P -I -L -k -s -e -C"
	case oneOf(name, "npx pnpx bunx uvx"):
		valueFlags = "-p --package --from --with"
	case oneOf(name, "c8 nyc"):
		valueFlags = "-r --reporter -x --exclude -n --include --lines --branches --functions --statements -c --config"
	case oneOf(name, "uv poetry pipenv pdm hatch rye pixi coverage") && subcommand("run"):
		valueFlags = "--with --group --extra --python -p --package --directory --project --source --rcfile --env-file --only-group"
		if name == "coverage" {
			return c.with(append([]string{"python"}, rest...)), true
		}
	case name == "bundle" && subcommand("exec"), name == "go" && subcommand("tool"), oneOf(name, "npm pnpm yarn") && subcommand("exec dlx x"):
	default:
		return c, false
	}
	inner := c
	inner.scope = c.child()
	if dir := c.path(flagValue(c.args[:len(c.args)-len(skipFlags(rest, valueFlags))], "--directory -C")); dir != "" {
		inner.dir = dir
	}
	for rest = skipFlags(rest, valueFlags); len(rest) > 0; rest = skipFlags(rest[1:], valueFlags) {
		if name, value, ok := strings.Cut(rest[0], "="); ok {
			inner.env[name] = value
		} else if rest[0] == "" || rest[0][0] < '0' || rest[0][0] > '9' { // not timeout's duration
			return inner.with(rest), true
		}
	}
	return c, false
}

// skipFlags returns the arguments from the first operand on.
func skipFlags(args []string, valueFlags string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-" {
		if oneOf(args[0], valueFlags) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// operands returns the arguments that are neither flags nor their values.
func operands(args []string, valueFlags string) []string {
	var found []string
	for args = skipFlags(args, valueFlags); len(args) > 0; args = skipFlags(args[1:], valueFlags) {
		found = append(found, args[0])
	}
	return found
}

// flagValues returns the values of some flags, written as "--flag value" or "--flag=value".
func flagValues(args []string, flags string) []string {
	var values []string
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined && oneOf(flag, flags) {
			values = append(values, value)
		} else if oneOf(arg, flags) && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

func flagValue(args []string, flags string) string {
	if values := flagValues(args, flags); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func hasFlag(args []string, flags string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return oneOf(flag, flags)
	})
}

// inlineShell returns the code that `sh -c` or eval is given, and the shell that runs it.
func inlineShell(c call) (string, *scope, bool) {
	if c.args[0] == "eval" {
		return strings.Join(c.args[1:], " "), c.child(), true
	}
	rest := skipFlags(c.args[1:], "-o -*o")
	if !oneOf(c.program(), shells) || len(rest) == 0 || !hasFlag(c.args[:len(c.args)-len(rest)], "-c -[a-z]*c -c[a-z]*") {
		return "", nil, false
	}
	return rest[0], c.child(), true
}

// scriptOf returns the word that names the file that a call runs or sources, and the arguments for that.
func scriptOf(c call) (script string, args []string) {
	name := c.program()
	switch {
	case name == "awk":
		return flagValue(c.args, "-f"), nil
	case oneOf(name, interpreters+" . source"):
		rest := skipFlags(c.args[1:], "-o -[a-z]*o -r --require --import --loader --experimental-loader --env-file -W -X -I --source --rcfile")
		if oneOf(name, "deno bun") && len(rest) > 0 && rest[0] == "run" {
			rest = skipFlags(rest[1:], "")
		}
		switch {
		case !oneOf(name, shells) && hasFlag(c.args[:len(c.args)-len(rest)], "-m -c -e -p --eval --check"), oneOf(name, shells) && hasFlag(c.args[:len(c.args)-len(rest)], "-n"):
			return "", nil // it runs a module or inline code, or only checks the syntax
		case len(rest) == 0:
			return c.stdin, nil
		}
		return rest[0], rest[1:]
	case strings.Contains(c.args[0], "/"):
		return c.args[0], c.args[1:]
	}
	return "", nil
}
