package attempt

import (
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestARehearsalHasEveryStageButThoseOfTheWork(t *testing.T) {
	names := func(stages []Stage, without ...string) (list []string) {
		for _, stage := range stages {
			if name := stageName(stage); !strings.HasPrefix(name, "after") && !slices.Contains(without, name) {
				list = append(list, name)
			}
		}
		return list
	}
	testkit.Equal(t, names(rehearsalStages(newRecorder())), names(workStages, "sync", "base", "originals", "work", "commit", "history"))
}
