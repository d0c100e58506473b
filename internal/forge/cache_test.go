package forge

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	var c cache
	reply := cached{etag: "tag", body: make([]byte, cacheBytes/10)}
	for i := range 30 {
		c.put(strconv.Itoa(i), reply)
		c.put(strconv.Itoa(i), reply)
		c.get("0")
	}
	c.put("huge", cached{etag: "tag", body: make([]byte, cacheBytes)})
	testkit.Equal(t, []string{c.get("0").etag, c.get("1").etag, c.get("29").etag, c.get("huge").etag}, []string{"tag", "", "tag", ""})
	testkit.Equal(t, len(c.byKey), 9)
}

func TestAListThatGainsAPageIsReadOn(t *testing.T) {
	const reviews = cloudRepository + "/pulls/1/reviews"
	full, link := "["+strings.Repeat(`{"state": "COMMENTED"},`, pageSize-1)+"{}]", ""
	f, _ := openCloud(t, routes{
		reviews: func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Query().Get("page") == "2":
				answer(200, `[{"id": 7, "state": "CHANGES_REQUESTED", "user": {"login": "w"}}]`)(w, r)
			case r.Header.Get("If-None-Match") == "same":
				answer(304, "")(w, r)
			default:
				answer(200, full, "ETag", "same", "Link", link)(w, r)
			}
		},
		cloudRepository + "/collaborators/w/permission": answer(200, `{"permission": "admin"}`),
		cloudRepository + "/pulls/1/comments":           answer(200, `[]`),
	})
	for _, want := range []int{0, 1, 1} {
		found, err := f.ChangeRequests(t.Context(), 1)
		testkit.OK(t, err)
		testkit.Equal(t, len(found), want)
		link = "<" + reviews + `?page=2>; rel="next"`
	}
}
