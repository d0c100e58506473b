package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
)

const maxSettingsFile = 1 << 20

// profile holds the settings of one of the user's profiles, by dotted key. The app server cannot load one itself.
// They go to the thread, and not in arguments, since they may have secrets.
type profile map[string]any

// readProfile reads from home, whose path is dir. Like Codex, it takes a missing file for an empty one.
func readProfile(home fs.FS, dir, name string) (profile, error) {
	p := profile{}
	if name == "" {
		return p, nil
	}
	var table map[string]any
	content, err := driver.ReadHead(home, name+".config.toml", maxSettingsFile)
	if err == nil {
		err = toml.Unmarshal(content, &table)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read Codex's profile %s: %w", name, err)
	}
	p.add("", table)
	for key, value := range p { // Codex would look for a relative path in the repository
		path, _ := value.(string)
		if (strings.HasSuffix(key, "_file") || key == "model_catalog_json") && path != "" && !filepath.IsAbs(path) && path[0] != '~' {
			p[key] = filepath.Join(dir, path)
		}
	}
	return p, nil
}

// add keeps a table whole if one of its keys has a dot, since Codex splits a dotted key at each.
func (p profile) add(prefix string, table map[string]any) {
	hasDot := func(key string) bool { return strings.Contains(key, ".") }
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok && !slices.ContainsFunc(slices.Collect(maps.Keys(inner)), hasDot) {
			p.add(prefix+key+".", inner)
		} else {
			p[prefix+key] = value
		}
	}
}

// serverSettings returns those that Codex reads before there is a thread, each as KEY=TOML.
func (p profile) serverSettings() (settings []string) {
	for _, key := range []string{
		"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id", "chatgpt_base_url", "openai_base_url",
		"model_catalog_json", "oss_provider", "analytics.enabled", "features.plugins", "features.apps",
	} {
		switch value := p[key].(type) {
		case string:
			settings = append(settings, key+"="+tomlString(value))
		case bool:
			settings = append(settings, fmt.Sprint(key, "=", value))
		}
	}
	return settings
}

// without returns the profile less all that would override some settings.
func (p profile) without(settings []string) profile {
	rest := maps.Clone(p)
	for _, setting := range settings {
		set, _, _ := strings.Cut(setting, "=")
		set = strings.TrimSpace(set) + "."
		maps.DeleteFunc(rest, func(key string, _ any) bool {
			return strings.HasPrefix(key+".", set) || strings.HasPrefix(set, key+".")
		})
	}
	return rest
}
