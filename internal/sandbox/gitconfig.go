package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A GitSetting is one entry of git's configuration. Its Key is as git prints it, such as "filter.lfs.clean".
type GitSetting struct{ Key, Value string }

// safeGitKey matches the settings that say who the user is, how files are stored and merged, and how hosts are reached.
// Credential helpers, headers, signing, hooks, aliases, editors and remotes are among those left out.
var safeGitKey = text.LazyRegexp(`^(` + strings.Join([]string{
	`(user|author|committer)\.(name|email)`,
	`core\.(autocrlf|eol|safecrlf|whitespace|quotepath|precomposeunicode|commentchar|excludesfile|attributesfile|checkroundtripencoding)`,
	`filter\..+\.(clean|smudge|process|required)`,
	`lfs\.(url|fetchinclude|fetchexclude|concurrenttransfers|skipdownloaderrors)`,
	`merge\.(conflictstyle|default|directoryrenames|renames|renamelimit|renormalize|.+\.(name|driver|recursive))`,
	`diff\.(algorithm|renames|renamelimit|.+\.(xfuncname|binary))`,
	`http\.(.+\.)?(proxy|sslcainfo|sslcapath|sslverify|sslbackend|version|postbuffer)`,
	`url\..+\.insteadof`, `protocol\.(.+\.)?allow`, `safe\.directory`, `init\.defaultbranch`, `pull\.(rebase|ff)`, `apply\.whitespace`, `i18n\.[a-z]+`,
}, "|") + `)$`)

// rewriteWithoutLogin matches the rewrites of URLs that work without the user's keys.
var rewriteWithoutLogin = text.LazyRegexp(`^url\.(https?://|git://|file://|/)`)

// SafeGitSettings returns the entries of `git config --list -z` that may be carried into a sandbox, in their order.
func SafeGitSettings(list string) (settings []GitSetting) {
	for entry := range strings.SplitSeq(list, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		if !safeGitKey().MatchString(key) || withoutLogins(key) != key || hasRandomWord(key) || strings.HasPrefix(key, "url.") && !rewriteWithoutLogin().MatchString(key) {
			continue
		}
		// A name or an address may look random, and is published with each commit anyway.
		if strings.HasSuffix(key, ".name") || strings.HasSuffix(key, ".email") {
			settings = append(settings, GitSetting{key, value})
		} else if safe, ok := safeValue("", value); ok {
			settings = append(settings, GitSetting{key, safe})
		}
	}
	return settings
}

// FormatGitSettings returns settings as the text of a configuration file.
func FormatGitSettings(settings []GitSetting) string {
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, setting := range settings {
		dot := strings.LastIndexByte(setting.Key, '.')
		section, subsection, ok := strings.Cut(setting.Key[:dot], ".")
		if ok {
			section += ` "` + escape(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, setting.Key[dot+1:], escape(setting.Value))
	}
	return text.String()
}

// addGit makes the sandbox's global git settings from the user's, as they apply in the project's root.
func (u *userSettings) addGit() {
	originals := u.places("$XDG_CONFIG_HOME/git/config", "~/.gitconfig")
	if named := u.getenv("GIT_CONFIG_GLOBAL"); named != "" {
		originals = []string{named}
	}
	var settings []GitSetting
	// Git looks for these two in XDG_CONFIG_HOME, which the sandbox moves.
	for key, name := range map[string]string{"core.excludesfile": "ignore", "core.attributesfile": "attributes"} {
		if path := u.place("$XDG_CONFIG_HOME/git/" + name); u.watch(path) {
			settings = append(settings, GitSetting{key, path})
		}
	}
	var includes []GitSetting
	found := false
	for _, path := range originals {
		if u.watch(path) {
			found = true
			if u.userAllows(path) {
				includes = append(includes, GitSetting{"include.path", path})
			}
		}
	}
	if found {
		settings = append(settings, SafeGitSettings(u.listGlobalGitSettings())...)
	}
	readable := settings[:0]
	for _, setting := range settings {
		path := u.expandHome(setting.Value)
		switch {
		case setting.Key == "core.excludesfile" || setting.Key == "core.attributesfile":
			if u.add(path); filepath.IsAbs(path) && !u.canRead(path) {
				continue // git would die of it
			}
		case strings.HasSuffix(setting.Key, ".sslcainfo") || strings.HasSuffix(setting.Key, ".sslcapath"):
			u.addCertificates(path)
		}
		readable = append(readable, setting)
	}
	u.addCopy(gitCopy, FormatGitSettings(append(readable, includes...)))
}

// listGlobalGitSettings asks git, which alone knows which conditional includes apply. It returns nothing if git cannot say.
func (u *userSettings) listGlobalGitSettings() string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "git", "config", "--list", "-z", "--show-scope", "--show-origin")
	command.Dir, command.Env = u.Project.Root, u.Environ
	out, err := command.Output()
	if err != nil {
		u.incomplete = true
		return ""
	}
	var list strings.Builder
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 3; fields = fields[3:] {
		scope, origin, entry := fields[0], strings.TrimPrefix(fields[1], "file:"), fields[2]
		if scope != "global" {
			continue
		}
		if key, path, _ := strings.Cut(entry, "\n"); strings.HasPrefix(key, "include") {
			if path = u.expandHome(path); !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(origin), path)
			}
			u.watch(path)
		}
		list.WriteString(entry + "\x00")
	}
	return list.String()
}
