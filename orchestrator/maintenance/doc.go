// Package maintenance has the services that run beside the dispatcher, a file for each:
// schedules, retention, alerts and health.
package maintenance
