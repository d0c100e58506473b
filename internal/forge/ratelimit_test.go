package forge

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestNoRequestIsSentWhileALimitLasts(t *testing.T) {
	// The forge's clock is far from ours, and its quota returns after ten minutes.
	usedUp := []string{"Date", "Thu, 01 Jan 1970 01:00:00 GMT", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "4200"}
	for name, c := range map[string]struct {
		reply        http.HandlerFunc
		first, again time.Duration
	}{
		"primary":             {answer(403, "{}", usedUp...), 10 * time.Minute, 10 * time.Minute},
		"the last of a quota": {answer(200, "{}", usedUp...), 10 * time.Minute, 10 * time.Minute},
		"secondary":           {answer(403, "{}", "Retry-After", "30"), 30 * time.Second, 30 * time.Second},
		"with a date":         {answer(429, "", "Date", usedUp[1], "Retry-After", "Thu, 01 Jan 1970 01:00:20 GMT"), 20 * time.Second, 20 * time.Second},
		"maintenance":         {answer(503, "", "Retry-After", "5"), 5 * time.Second, 5 * time.Second},
		"only in words":       {answer(403, `{"message": "You have exceeded a secondary rate limit"}`), time.Minute, 2 * time.Minute},
		"a bare 429":          {answer(429, ""), time.Minute, 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, n := openCloud(t, routes{cloudRepository + "/pulls/1": c.reply})
				for i, wait := range []time.Duration{c.first, c.again} {
					_, first := f.Get(t.Context(), 1)
					_, err := f.Find(t.Context(), "branch")
					limit, ok := errors.AsType[*RateLimitError](err)
					if !ok || errors.Is(first, ErrRefused) {
						t.Fatalf("got %v, and then %v", first, err)
					}
					testkit.Equal(t, time.Until(limit.Until), wait)
					testkit.Equal(t, len(n.seen), i+1)
					<-time.After(wait) // on the bubble's clock
				}
			})
		})
	}
}
