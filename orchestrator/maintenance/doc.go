// Package maintenance has the services that run beside the dispatcher, a file for each:
// schedules, the expiry of approvals, retention, alerts, health, pull requests, watched issues, checklists,
// and merges and reverts made by hand.
package maintenance
