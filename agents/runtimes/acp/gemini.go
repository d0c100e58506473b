package acp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// geminiStartFolder is an empty folder in the user's .gemini.
	geminiStartFolder = "claude-flow-start"
	// geminiMarker is the file that ties a folder of sessions to a working directory.
	geminiMarker = ".project_root"
)

// prepareGemini keeps Gemini CLI from the repository's settings.
//
// It starts no MCP server in a folder that it does not trust, not even the daemon's, so it must trust the folder.
// It then takes settings and .env files from the folder in which it starts, and from that of session/new, but not from that of session/load.
// So if the job's folder has any, it starts in an empty one, and a new session is made for it to load.
func prepareGemini(ctx context.Context, job agents.Job, l *launch) error {
	userHome := geminiHome(l.program.Env)
	l.program.Env = append(l.program.Env, "GEMINI_CLI_TRUST_WORKSPACE=true")
	if geminiHasKey(l.program.Env) && !geminiHasAuthType(l.program.Env) { // session/new would assume this one, but session/load fails
		l.program.Env = append(l.program.Env, "GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key")
	}
	l.meter = newGeminiMeter(driver.StateFolder(ctx, userHome), job.Report)
	if !hasGeminiSettings(job.Dir, userHome) {
		return nil
	}
	state, err := openGeminiState(ctx, userHome)
	if err != nil {
		return err
	}
	defer state.Close()
	l.program.Dir = filepath.Join(userHome, ".gemini", geminiStartFolder)
	l.createSession = func() (acp.SessionId, error) { return createGeminiSession(ctx, userHome, job.Dir) }
	return state.MkdirAll(geminiStartFolder, 0o700)
}

// hasGeminiSettings reports whether Gemini CLI would find settings or variables for a folder, other than the user's own.
func hasGeminiSettings(dir, userHome string) bool {
	return exists(dir, ".gemini", "settings.json") || slices.ContainsFunc(foldersUpFrom(dir), func(folder string) bool {
		return folder != resolved(userHome) && (exists(folder, ".env") || exists(folder, ".gemini", ".env"))
	})
}

// geminiHasKey reports whether the user has an API key in a variable, or in one of their own .env files.
func geminiHasKey(env []string) bool {
	const variable = "GEMINI_API_KEY"
	return text.Getenv(env, variable) != "" || slices.ContainsFunc([]string{".gemini/.env", ".env"}, func(name string) bool {
		content, _ := readFile(filepath.Join(geminiHome(env), name)) // there may be none
		return strings.Contains(string(content), variable)
	})
}

// geminiHasAuthType reports whether the user's settings or variables say how Gemini CLI signs in.
func geminiHasAuthType(env []string) bool {
	var settings struct {
		Security struct{ Auth struct{ SelectedType string } }
	}
	_ = readSettings(filepath.Join(geminiHome(env), ".gemini", "settings.json"), &settings) // there may be none
	variables := []string{"GEMINI_CLI_AUTH_OVERRIDE", "GOOGLE_GEMINI_BASE_URL", "CLOUD_SHELL", "GEMINI_CLI_USE_COMPUTE_ADC"}
	return settings.Security.Auth.SelectedType != "" || slices.ContainsFunc(variables, func(name string) bool { return text.Getenv(env, name) != "" })
}

// openGeminiState opens the user's .gemini. Only without a sandbox may that be a symlink to elsewhere.
func openGeminiState(ctx context.Context, userHome string) (*os.Root, error) {
	if sandbox.From(ctx) == nil {
		dir := filepath.Join(userHome, ".gemini")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		return os.OpenRoot(dir)
	}
	root, err := os.OpenRoot(userHome)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenRoot(".gemini")
}

// createGeminiSession writes the file of a session that has no messages.
func createGeminiSession(ctx context.Context, userHome, dir string) (acp.SessionId, error) {
	state, err := openGeminiState(ctx, userHome)
	if err != nil {
		return "", err
	}
	defer state.Close()
	dir = filepath.Clean(dir)
	id, now, hash := acp.SessionId(uuid.NewString()), time.Now().UTC(), fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))
	header := jsonrpc.Raw(struct {
		SessionID   acp.SessionId `json:"sessionId"`
		ProjectHash string        `json:"projectHash"`
		StartTime   time.Time     `json:"startTime"`
		LastUpdated time.Time     `json:"lastUpdated"`
		Kind        string        `json:"kind"`
	}{id, hash, now, now, "main"})

	project := path.Join("tmp", cmp.Or(findGeminiProject(driver.StateFolder(ctx, userHome), dir), "claude-flow-"+hash[:12]))
	marker := path.Join(project, geminiMarker)
	err = state.MkdirAll(path.Join(project, "chats"), 0o700)
	if _, statErr := state.Stat(marker); err == nil && statErr != nil {
		err = state.WriteFile(marker, []byte(dir), 0o600)
	}
	if err == nil {
		name := fmt.Sprintf("session-%s-%.8s.jsonl", now.Format("2006-01-02T15-04"), id)
		err = state.WriteFile(path.Join(project, "chats", name), append(header, '\n'), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make it a session without the repository's settings: %w", err)
	}
	return id, nil
}

// findGeminiProject returns the name of the folder in .gemini/tmp that has a working directory's sessions, or "" if there is none.
// Like Gemini CLI, it takes the one in projects.json unless that is marked as another's, and then any that is marked as this one's.
func findGeminiProject(userHome fs.FS, dir string) string {
	owner := func(project string) string {
		content, _ := driver.ReadHead(userHome, path.Join(".gemini/tmp", project, geminiMarker), maxSettings) // it may be unmarked
		return strings.TrimSpace(string(content))
	}
	var registry struct{ Projects map[string]string }
	content, _ := driver.ReadHead(userHome, ".gemini/projects.json", maxSettings) // there is none at first
	_ = json.Unmarshal(content, &registry)
	if project := registry.Projects[dir]; project != "" && cmp.Or(owner(project), dir) == dir {
		return project
	}
	projects, _ := fs.ReadDir(userHome, ".gemini/tmp") // likewise
	for _, project := range projects {
		if owner(project.Name()) == dir {
			return project.Name()
		}
	}
	return ""
}
