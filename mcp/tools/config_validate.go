package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

type validateInput struct {
	Config map[string]any `json:"config" jsonschema:"Settings, as the whole of a settings file"`
}

// ValidateResult is the result of config/validate.
type ValidateResult struct {
	Valid  bool     `json:"valid" jsonschema:"A daemon would take them"`
	Errors []string `json:"errors" jsonschema:"What would stop it from starting"`
	warningList
}

func (ts *ConfigTools) configValidate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "config/validate", Title: "Check settings", Permission: "admin.config", Effect: pipeline.Reads,
		Description: "Check settings without applying them. Use it before writing them.",
		Returns:     "valid, errors and warnings.",
		Errors:      "none; wrong settings are a result.",
		Example:     `{"config":{"mcp":{"port":3000}}}`,
	}, func(_ context.Context, in validateInput) (ValidateResult, error) {
		c, problems, err := config.Validate(ts.Sources, in.Config)
		if err != nil {
			return ValidateResult{}, err
		}
		if len(problems) == 0 {
			if err := ts.Check(c); err != nil {
				problems = []string{c.MaskProblem(err.Error())}
			}
		}
		for i, problem := range problems {
			problems[i] = ts.Settings.Get().Mask(problem)
		}
		return ValidateResult{len(problems) == 0, append([]string{}, problems...), newWarnings(c.Warnings...)}, nil
	})
}
