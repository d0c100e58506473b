package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
)

// maxNamed is how many of a list of tasks are looked up for their titles.
const maxNamed = 20

// named returns each task's short id and title, a line each. A task that cannot be read has only its id.
func (a *app) named(ids ...string) string {
	var lines []string
	for i, id := range ids {
		if i == maxNamed {
			lines = append(lines, fmt.Sprintf("and %d more", len(ids)-i))
			break
		} else if id == "" {
			continue
		}
		t, _ := getTask(context.Background(), runningDaemon{a}, id)
		lines = append(lines, strings.TrimSpace(store.ShortID(id)+" "+oneLine(t.Title)))
	}
	return strings.Join(lines, "\n")
}
