package checkout

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// cloneSetting matches the user's settings that a clone needs, besides those that sandbox.SafeGitSettings allows.
var cloneSetting = text.LazyRegexp(`^(core\.(filemode|symlinks)|remote\..+\.(url|fetch|promisor|partialclonefilter))$`)

// commandSetting matches the filters and merge drivers, with their names. The daemon's git needs each, even one that has a password in it.
var commandSetting = text.LazyRegexp(`^(?:filter|merge)\.(.+)\.(clean|smudge|process|required|driver)$`)

// urlCredentials matches the user and password in a URL. Over HTTP, the user's name may be a token.
var urlCredentials = text.LazyRegexp(`^(https?://)[^/]*@|^(\w+://)[^/:]*:[^/]*@`)

// cloneSettings are the user's settings as a clone gets them.
type cloneSettings struct {
	agent, daemon []sandbox.GitSetting
	// filters and drivers are by name. They are not yet among the above.
	filters map[string]filterCommands
	drivers map[string]string
	lfs     lfsSettings
	// excludesFile and attributesFile are the user's own, if the settings name them.
	excludesFile, attributesFile string
	// included are the files of the work tree that the settings include.
	included []string
	partial  bool
}

func (s *cloneSettings) add(key, value string) {
	s.agent, s.daemon = append(s.agent, sandbox.GitSetting{Key: key, Value: value}), append(s.daemon, sandbox.GitSetting{Key: key, Value: value})
}

// addForDaemon gives a setting to the daemon's git alone.
func (s *cloneSettings) addForDaemon(key, value string) {
	s.daemon = append(s.daemon, sandbox.GitSetting{Key: key, Value: value})
}

// parseCommands returns the filters and merge drivers in the output of `git config --list -z`.
func parseCommands(list string) (filters map[string]filterCommands, drivers map[string]string) {
	filters, drivers = map[string]filterCommands{}, map[string]string{}
	for entry := range strings.SplitSeq(list, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		parts := commandSetting().FindStringSubmatch(key)
		if parts == nil {
			continue
		}
		f := filters[parts[1]]
		switch parts[2] {
		case "driver":
			drivers[parts[1]] = value
		case "clean":
			f.clean = value
		case "smudge":
			f.smudge = value
		case "process":
			f.process = value
		}
		filters[parts[1]] = f
	}
	maps.DeleteFunc(filters, func(_ string, f filterCommands) bool { return f == filterCommands{} })
	return filters, drivers
}

func (t *Tree) readSettings(ctx context.Context) (s cloneSettings, err error) {
	list, err := t.repo.git(ctx, t.repo.root, "config", "--list", "-z")
	if err != nil {
		return s, err
	}
	for _, setting := range sandbox.SafeGitSettings(list) {
		if !commandSetting().MatchString(setting.Key) {
			s.add(setting.Key, setting.Value)
		}
	}
	for entry := range strings.SplitSeq(list, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		switch {
		case key == "core.excludesfile":
			s.excludesFile = value
		case key == "core.attributesfile":
			s.attributesFile = value
		case key == "lfs.storage" && value != "":
			s.lfs.Storage = expandPath(t.source.commonDir, value)
		case key == "extensions.partialclone": // as older versions of git wrote it
			s.add("remote."+value+".promisor", "true")
			s.partial = true
		case strings.HasPrefix(key, "include"):
			s.included = append(s.included, t.source.inWorkTree(expandPath(t.source.commonDir, value))...)
		case cloneSetting().MatchString(key):
			s.add(key, urlCredentials().ReplaceAllString(value, "$1$2"))
			s.partial = s.partial || strings.HasSuffix(key, ".promisor")
		}
	}
	s.filters, s.drivers = parseCommands(list)
	if lfs, configured := s.filters[lfsFilter]; configured {
		skipAll, _ := strconv.ParseBool(t.repo.getenv("GIT_LFS_SKIP_SMUDGE"))
		s.lfs.Installed, s.lfs.Skip = t.repo.hasProgram("git-lfs"), skipAll || strings.Contains(cmp.Or(lfs.process, lfs.smudge), "--skip")
		s.add("lfs.skipdownloaderrors", "true")
		for _, setting := range withoutLFSDownloads {
			s.addForDaemon(setting[0], setting[1])
		}
	}
	if t.source.objectFormat == "sha1" {
		s.add("core.repositoryformatversion", "0")
	} else {
		s.add("core.repositoryformatversion", "1")
		s.add("extensions.objectformat", t.source.objectFormat)
	}
	if !t.repo.hasIdentity() {
		s.add("user.name", "claude-flow")
		s.add("user.email", "claude-flow@localhost")
	}
	// The user's repository may be on a disk of another kind.
	outermost, _ := t.outermost()
	_, caseMatters := os.Stat(outermost.top + strings.ToUpper(privateSuffix))
	s.add("core.ignorecase", strconv.FormatBool(caseMatters == nil))
	s.add("core.bare", "false")
	s.add("core.excludesFile", t.gitPath("info/user-ignore"))
	s.add("core.attributesFile", t.gitPath("info/user-attributes"))
	// Nobody is there to mend a file's line endings, and the work must be kept. They are converted all the same.
	s.addForDaemon("core.safecrlf", "false")
	s.addForDaemon("i18n.commitEncoding", "UTF-8")
	s.addForDaemon("i18n.logOutputEncoding", "UTF-8")
	return s, nil
}

// expandPath returns the absolute form of a path in git's settings, which may be relative to dir.
func expandPath(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// inWorkTree returns a file's name in each of the user's work trees that has it.
func (s source) inWorkTree(path string) (names []string) {
	for _, dir := range slices.Sorted(maps.Keys(s.workTrees)) {
		if name, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(name) && !strings.HasPrefix(path, s.commonDir+"/") {
			names = append(names, name)
		}
	}
	return names
}

// userFile returns the content of the user's own file of ignore rules or attributes: the one in a setting, or else the usual one.
func (r *Repo) userFile(ctx context.Context, setting, usual string) string {
	if filepath.IsLocal(setting) && !strings.HasPrefix(setting, "~") { // an agent may have made it a symlink
		content, _ := readIn(r.top(ctx), setting)
		return content
	}
	path := cmp.Or(setting, filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", usual))
	content, _ := os.ReadFile(expandPath(r.root, path)) // it need not exist
	return string(content)
}
