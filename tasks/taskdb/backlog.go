package taskdb

// Backlog is what the daemon keeps about a task that was imported.
type Backlog struct {
	// Account has the budget that the tasks of one backlog share, as its budget.Limit. It is empty if they have none.
	Account string `json:"account,omitempty"`
}
