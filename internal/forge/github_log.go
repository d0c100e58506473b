package forge

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// maxLog is how much of a job's log is read.
const maxLog = 64 << 20

// jobLog returns the part of a job's log that tells why it failed. GitHub keeps logs on another host, which gets no token.
func (g *githubDriver) jobLog(ctx context.Context, job int64) (string, error) {
	address, _, err := g.client().Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, job, 1)
	if err != nil {
		return "", err
	}
	if address.Scheme != "https" && !strings.HasPrefix(g.transport.origin, "http:") {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", userAgent)
	response, err := g.transport.network.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	return logTail(io.LimitReader(response.Body, maxLog))
}

// logTail returns the end of a log, without the lines' times. It stops at the last error, since only the job's clean-up follows that.
func logTail(log io.Reader) (string, error) {
	var tail []byte
	var toError string
	lines := bufio.NewReaderSize(log, maxDetails) // a longer line comes in pieces
	for {
		piece, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		line := strings.TrimPrefix(string(piece), "\ufeff")
		if stamp, rest, found := strings.Cut(line, " "); found {
			if _, err := time.Parse(time.RFC3339, stamp); err == nil {
				line = rest
			}
		}
		if len(tail) > 2*maxDetails {
			tail = append(tail[:0], tail[len(tail)-maxDetails:]...)
		}
		tail = append(append(tail, line...), '\n')
		if strings.HasPrefix(line, "##[error]") {
			toError = string(tail)
		}
	}
	if toError == "" {
		toError = string(tail)
	}
	return text.StripControls(strings.ToValidUTF8(toError, "")), nil
}
