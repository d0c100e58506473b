package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// verdict is a review that approves, asks for changes, or was dismissed. A review that only comments is none.
type verdict struct {
	id                   int64
	at                   time.Time
	author, body, commit string
	wantsChanges         bool // and was not dismissed
}

// standing returns, oldest first, the requests for changes that no later verdict of the same person has ended.
// A dismissal ends the earlier ones too: GitHub does not say whether a dismissed review had approved.
func standing(verdicts []verdict) (requests []verdict) {
	slices.SortFunc(verdicts, func(a, b verdict) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.id, b.id)) })
	for _, v := range verdicts {
		if v.wantsChanges {
			requests = append(requests, v)
		} else {
			requests = slices.DeleteFunc(requests, func(earlier verdict) bool { return earlier.author == v.author })
		}
	}
	return requests
}

func changeRequests(ctx context.Context, d driver, number int) (reviews []Review, err error) {
	verdicts, err := d.verdicts(ctx, number)
	if err != nil {
		return nil, err
	}
	writers := newWriters(d)
	for _, v := range standing(verdicts) {
		if can, err := writers.has(ctx, v.author); err != nil {
			return nil, fmt.Errorf("asking whether %s has write access: %w", v.author, err)
		} else if !can {
			continue
		}
		comments, err := d.comments(ctx, number, v)
		if err != nil {
			return nil, fmt.Errorf("reading the comments of review %d: %w", v.id, err)
		}
		reviews = append(reviews, Review{ID: strconv.FormatInt(v.id, 10), Author: v.author, Body: v.body, Commit: v.commit, Comments: comments})
	}
	return reviews, nil
}
