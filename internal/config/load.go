package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// Sources are where settings come from. Flags beat Environ, which beats the root's .env, which beats the file.
type Sources struct {
	Root    string
	File    string            // empty for claude-flow.config.json in Root, which need not exist
	Environ []string          // as os.Environ gives it
	Flags   map[string]string // by dotted key, such as "mcp.port"
	// Only, if set, lists the sections to read. The others may refer to variables that a worker does not have.
	Only []string
	// Trust says which files may take effect, and in which version. If it is nil, all do as they are.
	Trust *trust.Guard

	fileOnly   bool
	view       trust.View
	distrusted distrusted
}

var configSchema = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[Config]()) })

// Load reads and checks the settings.
func Load(sources Sources) (c *Config, err error) {
	err = sources.Trust.View(func(view trust.View) error {
		sources.view = view
		c, err = load(sources)
		return err
	})
	return c, err
}

func load(sources Sources) (*Config, error) {
	file, tree, err := readFile(sources)
	if err != nil {
		return nil, err
	}
	c, problems, err := build(sources, tree)
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 {
		return nil, &fault.Error{Kind: fault.Invalid, Problems: problems, Message: fmt.Sprintf(
			"wrong setting: %s; correct it in %s, .env or the environment", strings.Join(problems, "; "), filepath.Base(sources.file()))}
	}
	c.File = file
	for _, other := range []string{"claude-flow.config.yaml", "claude-flow.config.yml"} {
		if _, err := os.Stat(filepath.Join(sources.Root, other)); err == nil && sources.File == "" {
			c.Warnings = append(c.Warnings, other+" is read only when --config names it")
		}
	}
	return c, nil
}

// Validate checks settings as if they were the whole of the file, with no variable or flag over them.
func Validate(sources Sources, tree map[string]any) (c *Config, problems []string, err error) {
	sources.fileOnly = true
	return build(sources, tree)
}

// build returns the settings that the sources make, less those that need a trust which the project lacks.
func build(sources Sources, tree map[string]any) (c *Config, problems []string, err error) {
	if c, problems, err = merge(sources, tree); err != nil || len(problems) > 0 || sources.fileOnly {
		return c, problems, err
	}
	c, err = holdBack(sources, tree, c)
	return c, nil, err
}

// merge lays the other sources over the file's settings, and checks the result.
func merge(sources Sources, tree map[string]any) (c *Config, problems []string, err error) {
	c = Default()
	if c.env, c.Warnings, err = readEnvironment(sources); err != nil {
		return nil, nil, err
	}
	c.envSecrets = c.env.secrets()
	tree, _ = schema.Coerce(configSchema(), cloneTree(tree)).(map[string]any)
	if sources.distrusted != (distrusted{}) {
		c.dropDistrusted(tree, "", sources.distrusted)
	}
	maps.DeleteFunc(tree, func(key string, _ any) bool { return key == "$schema" || sources.skips(key) })
	c.expand(tree, "", &problems)
	if section, _ := tree["orchestrator"].(map[string]any); section["dailyBudget"] != nil {
		if _, isObject := section["dailyBudget"].(map[string]any); !isObject { // a bare number is dollars
			section["dailyBudget"] = map[string]any{"usd": section["dailyBudget"]}
		}
	}
	if !sources.fileOnly {
		problems = append(problems, c.overlay(tree, sources.Flags)...)
	}
	maps.DeleteFunc(tree, func(key string, _ any) bool { return sources.skips(key) })
	expandBareTokens(tree)

	coerced := schema.Coerce(configSchema(), tree)
	report := schema.Check(configSchema(), coerced)
	problems = append(problems, hideCredentials(report.Problems)...)
	for i, key := range report.Unknown {
		switch {
		case report.IsSecondSpelling(i):
			problems = append(problems, sources.lines().SpelledTwice(key))
		case isRestriction(key):
			problems = append(problems, key+" is not a setting, and a rule about access or spending is never passed over")
		default:
			c.Warnings = append(c.Warnings, "the setting "+key+" is unknown and has no effect")
		}
	}
	if len(problems) == 0 {
		err = schema.Convert(coerced, c)
		c.warnOfMissingUnits(coerced)
		problems = c.check()
	}
	for i, problem := range problems {
		problems[i] = c.MaskProblem(problem)
	}
	return c, problems, err
}

func (s Sources) skips(section string) bool {
	return s.Only != nil && !slices.Contains(s.Only, section)
}

func (s Sources) file() string {
	if s.File != "" {
		return s.File
	}
	return filepath.Join(s.Root, project.SettingsFile)
}

// lines returns those of the settings file. Settings that came in a call have none.
func (s Sources) lines() document.Lines {
	if s.fileOnly {
		return nil
	}
	return document.ReadLines(s.view.Path(s.file()))
}

// readFile returns the settings file's path and its content as written. The path is empty if there is no file.
func readFile(sources Sources) (path string, tree map[string]any, err error) {
	value, err := document.Read(sources.view.Path(sources.file()))
	if errors.Is(err, fs.ErrNotExist) && sources.File == "" {
		return "", map[string]any{}, nil
	} else if err != nil {
		return "", nil, fault.New(fault.Invalid, "cannot read the settings: %v; correct the file, or name another with --config", err)
	}
	tree, ok := value.(map[string]any)
	if value == nil {
		tree = map[string]any{}
	} else if !ok {
		return "", nil, fault.New(fault.Invalid, `%s must hold an object of settings, such as {"mcp": {"port": 3000}}`, sources.file())
	}
	path, err = filepath.Abs(sources.file())
	return path, tree, err
}

var variableRef = regexp.MustCompile(`\$?\$\{(\w+)\}`)

// expand replaces ${NAME} in every text under value. $${NAME} stands for a literal ${NAME}.
func (c *Config) expand(value any, key string, problems *[]string) any {
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			v[name] = c.expand(v[name], strings.TrimPrefix(key+"."+name, "."), problems)
		}
	case []any:
		for i := range v {
			v[i] = c.expand(v[i], key, problems)
		}
	case string:
		return variableRef.ReplaceAllStringFunc(v, func(match string) string {
			if strings.HasPrefix(match, "$$") {
				return match[1:]
			}
			name := match[2 : len(match)-1]
			found, ok := c.env.lookup(name)
			c.expandedKeys = append(c.expandedKeys, key)
			if secret.IsSecretName(name) || secret.URLHasPassword(found) {
				c.extraSecrets = append(c.extraSecrets, found)
			}
			if !ok || c.env.onlyInDotenv(name) && !c.env.admits(key) {
				*problems = append(*problems, fmt.Sprintf("%s uses %s, which is not set", key, match))
			} else if c.env.onlyInDotenv(name) && c.env.unusable[name] != "" {
				*problems = append(*problems, c.env.unusable[name])
			}
			return found
		})
	}
	return value
}

// expandBareTokens turns each token given as plain text into an object with every permission.
func expandBareTokens(tree map[string]any) {
	mcp, _ := tree["mcp"].(map[string]any)
	auth, _ := mcp["auth"].(map[string]any)
	tokens, _ := auth["tokens"].([]any)
	for i, token := range tokens {
		if _, isObject := token.(map[string]any); !isObject {
			tokens[i] = map[string]any{"token": token, "permissions": []any{"*"}}
		}
	}
}
