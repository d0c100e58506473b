package gateway

import (
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
)

// GuardedFiles returns the paths that the gateway's files may have, and those of the scripts that they run.
func GuardedFiles(root string, view trust.View, getenv func(string) string) (paths []string) {
	for _, name := range slices.Concat(policyNames, serversNames, jsonToolsNames, markdownToolsNames) {
		paths = append(paths, filepath.Join(folderOf(root), name))
	}
	// A file that is missing or broken has no scripts to guard.
	for _, name := range serversNames {
		servers, _, _ := loadServers(view.Path(filepath.Join(folderOf(root), name)), getenv)
		for _, s := range servers {
			paths = append(paths, s.scripts(root)...)
		}
	}
	fromJSON, _, _ := custom.LoadJSON(view.Path(filepath.Join(folderOf(root), jsonToolsNames[0])))
	fromMarkdown, _, _ := custom.LoadMarkdown(view.Path(filepath.Join(folderOf(root), markdownToolsNames[0])))
	for _, tool := range slices.Concat(fromJSON, fromMarkdown) {
		paths = append(paths, tool.HandlerFiles(root)...)
	}
	return paths
}

func (s serverConfig) scripts(root string) []string {
	return trust.Scripts(root, s.Cwd, append([]string{s.Command}, s.Args...))
}

// loadTrustedServers is loadServers, but refuses servers that a distrusted file lists, or gives a variable to.
func (g *Gateway) loadTrustedServers(file, path string) ([]serverConfig, []string, error) {
	settings := g.Settings.Get()
	var variables []string
	servers, warnings, err := loadServers(path, func(name string) string {
		variables = append(variables, name)
		return settings.Getenv(name)
	})
	if err != nil || len(servers) == 0 {
		return servers, warnings, err
	}
	var ids []string
	for _, s := range servers {
		ids = append(ids, s.ID)
	}
	if err := g.Trust.Check(file, "its servers ("+strings.Join(ids, ", ")+")"); err != nil {
		return nil, nil, err
	}
	return servers, warnings, settings.CheckVariables(variables...)
}

// trustedTools returns a loader that refuses a distrusted file with any handler but the built-in functions.
func (g *Gateway) trustedTools(load func(path string) ([]custom.Tool, []string, error)) func(file, path string) ([]custom.Tool, []string, error) {
	return func(file, path string) ([]custom.Tool, []string, error) {
		tools, warnings, err := load(path)
		if err == nil && slices.ContainsFunc(tools, custom.Tool.RunsProgram) {
			err = g.Trust.Check(file, "its tools")
		}
		return tools, warnings, err
	}
}

// HeldFiles says which files wait for the project to be trusted.
func (g *Gateway) HeldFiles() []*trust.Refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held
}

// Held returns what a gateway with some settings would hold back. It starts nothing.
func Held(guard *trust.Guard, settings *config.Config) []*trust.Refusal {
	g := &Gateway{Project: guard.Project, Settings: config.NewLive(settings), Trust: guard, Log: zap.NewNop()}
	g.LoadWithoutStarting()
	return g.HeldFiles()
}
