package codex

import (
	"path/filepath"
	"slices"
	"strings"
)

// userFlags are a runtime's args. The app server ignores or refuses most of Codex's flags, so those are applied to the thread instead.
type userFlags struct {
	// launcher are the arguments of a program that starts Codex, such as npx. passed are those that Codex gets as they are.
	launcher, passed []string
	// settings are those that passed sets, each as KEY=TOML.
	settings []string

	profile, model, sandbox, localProvider string
	images, writable                       []string
	oss, autoReview, trustHooks            bool
}

func parseFlags(command string, args []string) (f userFlags) {
	start := launcherLength(command, args)
	f.launcher, args = args[:start], args[start:]
	for len(args) > 0 {
		name, attached, hasValue := splitFlag(args[0])
		words := args[:1]
		value := func() string {
			if hasValue || len(args) == 1 {
				return attached
			}
			words = args[:2]
			return args[1]
		}
		pass := false
		switch name {
		case "-p", "--profile":
			f.profile = value()
		case "-m", "--model":
			f.model = value()
		case "-s", "--sandbox":
			f.sandbox = value()
		case "-i", "--image":
			f.images = append(f.images, strings.Split(value(), ",")...)
		case "--add-dir":
			f.writable = append(f.writable, value())
		case "--local-provider":
			f.localProvider = value()
		case "--oss":
			f.oss = true
		case "--approve-for-me":
			f.sandbox, f.autoReview = "workspace-write", true
		case "--dangerously-bypass-hook-trust":
			f.trustHooks = true
		case "-c", "--config":
			f.settings, pass = append(f.settings, value()), true
		case "--enable", "--disable":
			f.settings, pass = append(f.settings, "features."+value()), true
		default:
			pass = true
		}
		if pass {
			f.passed = append(f.passed, words...)
		}
		args = args[len(words):]
	}
	return f
}

// launcherLength returns how many arguments are not Codex's own: those up to its name, if the command is another program.
func launcherLength(command string, args []string) int {
	isCodex := func(word string) bool {
		name, _, _ := strings.Cut(filepath.Base(word), "@")
		return strings.TrimSuffix(name, ".js") == "codex"
	}
	if !isCodex(command) {
		for i, arg := range slices.Backward(args) {
			if isProfile := i > 0 && (args[i-1] == "-p" || args[i-1] == "--profile"); isCodex(arg) && !isProfile {
				return i + 1
			}
		}
	}
	return 0
}

// splitFlag splits --name=value, -n=value and -nvalue.
func splitFlag(word string) (name, value string, hasValue bool) {
	if len(word) > 2 && word[0] == '-' && word[1] != '-' {
		return word[:2], strings.TrimPrefix(word[2:], "="), true
	}
	return strings.Cut(word, "=")
}
