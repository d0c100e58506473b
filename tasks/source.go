package tasks

// Source is the item of a backlog that a task was imported from.
type Source struct {
	// File is a checklist's path: from the project's root if it is inside, and else absolute.
	File string `json:"file,omitempty"`
	// Issue and URL are those of an issue on the forge.
	Issue int    `json:"issue,omitempty"`
	URL   string `json:"url,omitempty"`
}
