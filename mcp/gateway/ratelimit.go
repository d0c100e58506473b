package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// rateLimitError says that a server has asked for a longer pause than a request may wait.
type rateLimitError struct{ until time.Time }

func (e rateLimitError) Error() string {
	return fmt.Sprintf("it is limiting requests (429), and takes no more for %s, which is past the time limit (timeout_ms)", max(time.Until(e.until).Round(time.Second), time.Second))
}

// retryDelay returns the pause after a 429, given its Retry-After and how many the request has had before.
// The pause grows even if the header asks for none.
func retryDelay(header string, earlier int) time.Duration {
	least := 100 * time.Millisecond << min(earlier, 10)
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return max(time.Duration(seconds)*time.Second, least)
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), least)
	}
	return min(10*least, maxBackoff)
}

// setRateLimit holds back all requests to the server for a time.
func (u *upstream) setRateLimit(pause time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if until := time.Now().Add(pause); until.After(u.limitedUntil) {
		u.limitedUntil = until
	}
}

func (u *upstream) rateLimitEnd() time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.limitedUntil
}

// awaitRateLimit waits until the server takes requests again. It fails at once if that is later than the request may wait.
func (u *upstream) awaitRateLimit(ctx context.Context, d *delivery) error {
	for {
		until := u.rateLimitEnd()
		pause := time.Until(until)
		if pause <= 0 {
			return nil
		}
		if deadline, ok := ctx.Deadline(); until.After(d.waitUntil) || ok && until.After(deadline) {
			return rateLimitError{until}
		}
		d.onWait(pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
