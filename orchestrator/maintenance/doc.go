// Package maintenance has the services that run beside the dispatcher, a file for each:
// schedules, the expiry of approvals, retention, alerts and health.
package maintenance
