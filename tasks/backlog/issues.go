package backlog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Skipped is an issue that has the label, and is not taken.
type Skipped struct {
	Issue  int    `json:"issue" jsonschema:"Its number"`
	URL    string `json:"url" jsonschema:"Its page"`
	Reason string `json:"reason" jsonschema:"Why it is not taken, and what to do"`
}

// FromIssues returns an item for each issue that is not in doubt. What the forge's page hides is left out, since whoever labelled it did not see that.
func FromIssues(issues []forge.Issue) (items []*Item, skipped []Skipped) {
	for _, issue := range issues {
		body, doubt := visibleText(issue.Body)
		if issue.Doubt == "" && issue.ByOutsider && doubt != "" {
			issue.Doubt = "its author has no write access, and it has " + doubt + ", which can hide text from whoever labelled it; to have it done, label an issue of your own that says what to do"
		}
		if issue.Doubt != "" {
			skipped = append(skipped, Skipped{issue.Number, issue.URL, text.StripControls(issue.Doubt)})
			continue
		}
		number := fmt.Sprint("#", issue.Number)
		title := cmp.Or(strings.Join(strings.Fields(withoutInvisible(issue.Title)), " "), number)
		items = append(items, &Item{
			Title: title, Text: strings.TrimSpace(title + "\n\n" + strings.Trim(body, "\n")),
			Source: tasks.Source{Issue: issue.Number, URL: issue.URL}, Ref: Ref{Title: number},
		})
	}
	return items, skipped
}
