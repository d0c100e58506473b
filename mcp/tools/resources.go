package tools

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// asJSON makes a resource's reader of a function that returns a record.
func asJSON[T any](read func(context.Context, string) (T, error)) func(context.Context, string) (string, error) {
	return func(ctx context.Context, id string) (string, error) {
		record, err := read(ctx, id)
		if err != nil {
			return "", err
		}
		data, err := schema.Encode(record)
		return string(data), err
	}
}

const jsonType = "application/json"

func (k *Kit) resources() []pipeline.Resource {
	return slices.Concat(k.taskResources(), k.agentResources(), k.memoryResources(), k.runResources(), []pipeline.Resource{k.settingsResource()})
}
