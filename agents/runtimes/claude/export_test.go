package claude

import "time"

// SetStopTimeout must be called before any run.
func SetStopTimeout(timeout time.Duration) { stopTimeout = timeout }
