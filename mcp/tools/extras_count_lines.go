package tools

import (
	"context"
	"errors"
	"io/fs"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/tools/extras"
)

type countInput struct {
	Path      string `json:"path" min:"1" jsonschema:"A file or folder, from the project root"`
	Extension string `json:"extension,omitempty" jsonschema:"Only files with this extension, such as go"`
}

func (ts *ExtraTools) countLines() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "count_lines", Title: "Count lines", Permission: "tools.invoke", Effect: pipeline.Reads, Toolset: pipeline.Extras,
		Description: "Count the lines under a path, but for .git, .env, settings and state. Use it to size up code.",
		Returns:     "how many files and lines.",
		Errors:      "not_found; forbidden without exec for a path outside the project.",
		Example:     `{"path":".","extension":"go"}`,
	}, func(ctx context.Context, in countInput) (extras.Lines, error) {
		root, err := ts.Paths.resolve(ctx, "path", in.Path)
		if err != nil {
			return extras.Lines{}, err
		}
		pipeline.Yield(ctx)
		// Every caller gets the same count: private files are included only if the path itself is private.
		open := func(path string) bool { return !ts.Paths.isOpen(root) || ts.Paths.isOpen(path) }
		count, err := extras.CountLines(ctx, root, in.Extension, open)
		if errors.Is(err, fs.ErrNotExist) {
			return count, fault.New(fault.NotFound, "%v; a relative path starts at the project root", err)
		} else if errors.Is(err, fs.ErrPermission) {
			return count, fault.New(fault.Invalid, "%v; choose a path that the daemon can read", err)
		}
		return count, err
	})
}
