package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// maxQueued bounds the memory that a dead collector costs. Further spans are dropped.
	maxQueued = 8192
	maxBatch  = 512
	// batchDelay is how long a span waits for others to be sent with.
	batchDelay                   = 200 * time.Millisecond
	minRetryDelay, maxRetryDelay = time.Second, 30 * time.Second
	// closeTimeout is how long a stop waits for the collector.
	closeTimeout = 2 * time.Second
)

// Exporter sends spans in the background, and keeps them for as long as the collector is away.
type Exporter struct {
	config  Config
	client  *http.Client
	log     *zap.Logger
	queue   chan Span
	dropped atomic.Int64
	// failing says that a failure has been logged, and that nothing has been sent since.
	failing bool

	// The end of waiting skips every delay, and the end of sending abandons what is left.
	waiting, sending         context.Context
	stopWaiting, stopSending context.CancelFunc
	done                     chan struct{}
}

// NewExporter starts an exporter. It connects only when it has a span.
func NewExporter(config Config, log *zap.Logger) *Exporter {
	e := &Exporter{config: config, log: log, queue: make(chan Span, maxQueued), done: make(chan struct{})}
	e.client = &http.Client{
		Timeout:       config.Timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // or the headers could reach another host
	}
	e.waiting, e.stopWaiting = context.WithCancel(context.Background())
	e.sending, e.stopSending = context.WithCancel(context.Background())
	go e.run()
	return e
}

// Export queues spans. It never blocks.
func (e *Exporter) Export(spans ...Span) {
	for _, span := range spans {
		select {
		case e.queue <- span:
		default:
			e.dropped.Add(1)
		}
	}
}

// Close tries once more to send what is queued.
func (e *Exporter) Close() {
	defer time.AfterFunc(closeTimeout, e.stopSending).Stop()
	e.stopWaiting()
	<-e.done
	e.stopSending()
	e.client.CloseIdleConnections()
	e.dropped.Add(int64(len(e.queue)))
	e.logDropped()
}

func (e *Exporter) run() {
	defer close(e.done)
	for e.sending.Err() == nil {
		batch := e.nextBatch()
		if len(batch) == 0 {
			return
		}
		if err := e.deliver(batch); err != nil {
			e.dropped.Add(int64(len(batch)))
			continue
		}
		e.failing = false
		e.logDropped()
	}
}

// nextBatch returns nothing once the exporter is closing and its queue is empty.
func (e *Exporter) nextBatch() (batch []Span) {
	select {
	case first := <-e.queue:
		batch = append(batch, first)
	case <-e.waiting.Done():
	}
	if len(e.queue) < maxBatch {
		e.wait(batchDelay)
	}
	for len(batch) < maxBatch && len(e.queue) > 0 {
		batch = append(batch, <-e.queue)
	}
	return batch
}

func (e *Exporter) wait(delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-e.waiting.Done():
	}
}

// deliver sends a batch until the collector takes it, or refuses it for good.
func (e *Exporter) deliver(batch []Span) error {
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		last := e.waiting.Err() != nil
		retry, after, err := e.post(batch)
		if err != nil && !e.failing {
			e.failing = true
			e.log.Warn("cannot send traces to the collector", zap.Error(err))
		}
		if !retry || last {
			return err
		}
		e.wait(max(delay, after))
	}
}

// post says whether a failure may pass, and how long the collector has asked to be left alone.
func (e *Exporter) post(batch []Span) (retry bool, after time.Duration, err error) {
	body, err := encode(e.config.Resource, batch)
	if err != nil {
		return false, 0, fmt.Errorf("encode the spans: %w", err)
	}
	request, err := http.NewRequestWithContext(e.sending, http.MethodPost, e.config.URL, bytes.NewReader(body))
	if err != nil {
		return false, 0, withoutURL(err)
	}
	request.Header = e.config.Headers.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return true, 0, withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	if response.StatusCode/100 == 2 {
		return false, 0, nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 10)
	retry = slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode)
	return retry, time.Duration(seconds) * time.Second, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// withoutURL keeps out of the log a key that is in the URL's path or query.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func (e *Exporter) logDropped() {
	if n := e.dropped.Swap(0); n > 0 {
		e.log.Warn("some spans never reached the collector", zap.Int64("spans", n))
	}
}
