// Package backlog reads lists of work to do, which are Markdown checklists and a forge's issues, and ticks a checklist's boxes.
//
// Parse gives a checklist's items in an order in which they can be created. A Ref finds an item again after the file has been edited,
// for Match and for a Box. Package lifecycle makes the tasks.
package backlog

import (
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// maxName is the length of a task's name, in bytes, beyond which a title is cut.
const maxName = 100

// Item is one piece of work in a backlog.
type Item struct {
	// Title is plain text, and Text is the title and the detail as they were written.
	Title, Text string
	// Context has the headings and the items that it is under, the outermost first.
	Context []string
	// Line is that of a checklist's item, from 1.
	Line   int
	Ticked bool
	// After has the items that it waits for. None is ticked.
	After  []*Item
	Source tasks.Source
	Ref    Ref

	parent *Item
	detail []string
	names  []afterLine
}

// Name returns the name of the item's task.
func (item *Item) Name() string { return text.FirstLine(item.Title, maxName) }

// Description returns the description of the item's task. The context is quoted, so that an issue which it names is not taken for the task's own.
func (item *Item) Description() string {
	paragraphs := []string{item.Text}
	if len(item.Context) > 0 {
		paragraphs = append(paragraphs, "For context, it is listed under:\n"+text.Fence(strings.Join(item.Context, "\n")))
	}
	if file := item.Source.File; file != "" {
		paragraphs = append(paragraphs, "This is one item of the checklist `"+file+"`. Other tasks do the other items. Leave its boxes as they are.")
	}
	if issue := item.Source.Issue; issue != 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("This is issue #%d: %s", issue, item.Source.URL))
	}
	return strings.Join(paragraphs, "\n\n")
}
