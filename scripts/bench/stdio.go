package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// exchange sends a request, and times its answer. Other lines are passed over, since the npm peer logs to stdout.
func (s *session) exchange(body []byte, result any) (time.Duration, error) {
	body = append(body, '\n')
	began := time.Now()
	if _, err := s.stdin.Write(body); err != nil {
		return 0, s.withLog(err)
	}
	for {
		line, err := s.readLine()
		if err != nil {
			return 0, err
		}
		took := time.Since(began)
		var message struct{ ID int }
		if json.Unmarshal([]byte(line), &message) == nil && message.ID == s.lastID {
			return took, decodeResult([]byte(line), result)
		}
	}
}

// toolAnswer has the fields by which either server's answer is checked.
type toolAnswer struct {
	TaskID, EntryID, Error string
	Stored                 bool
	Entries, Results       []struct{ Key string }
}

func (s *session) callTool(name string, arguments any) (answer toolAnswer, took time.Duration, err error) {
	s.lastID++
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": s.lastID, "method": "tools/call", "params": map[string]any{"name": name, "arguments": arguments}})
	if err != nil {
		return answer, 0, err
	}
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	if took, err = s.exchange(body, &result); err != nil {
		return answer, 0, err
	}
	if result.IsError || len(result.Content) == 0 || json.Unmarshal([]byte(result.Content[0].Text), &answer) != nil || answer.Error != "" {
		return answer, 0, fmt.Errorf("%s failed: %.300v", name, result.Content)
	}
	return answer, took, nil
}

// toolNames are a server's names for its tools, and for the arguments that hold a note and a question.
type toolNames struct {
	create, store, search string
	note, question        string
}

func stdioOurs(ctx context.Context, t *trial) (readings, error) {
	daemon, err := startOurs(ctx, t)
	if err != nil {
		return nil, err
	}
	defer daemon.stop()
	s, _, err := t.launchOurs(ctx, daemon.cmd.Dir)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	return t.stdioCalls(s, toolNames{"tasksCreate", "memoryStore", "memoryQuery", "content", "search"})
}

func stdioNPM(ctx context.Context, t *trial) (readings, error) {
	s, _, err := t.launchPeer(ctx)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	return t.stdioCalls(s, toolNames{"task_create", "memory_store", "memory_search", "value", "query"})
}

const notePrefix = "note-"

// stdioCalls never skips the calls before a wanted one: the npm peer slows with each call that it has answered, of any tool.
func (t *trial) stdioCalls(s *session, d toolNames) (read readings, err error) {
	read = readings{}
	read["create"], err = medianOf(t.calls, func(i int) (time.Duration, error) {
		answer, took, err := s.callTool(d.create, t.corpus.task(i, ""))
		if err == nil && answer.TaskID == "" {
			err = fmt.Errorf("%s gave no id", d.create)
		}
		return took, err
	})
	if err == nil && (t.wanted["store"] || t.wanted["search"]) {
		read["store"], err = medianOf(t.calls, func(i int) (time.Duration, error) {
			answer, took, err := s.callTool(d.store, map[string]string{"key": fmt.Sprint(notePrefix, i), d.note: t.corpus.note(i)})
			if err == nil && answer.EntryID == "" && !answer.Stored {
				err = fmt.Errorf("%s stored nothing", d.store)
			}
			return took, err
		})
	}
	if err != nil || !t.wanted["search"] {
		return read, err
	}
	var answered int
	read["search"], err = medianOf(t.calls, func(i int) (time.Duration, error) {
		answer, took, err := s.callTool(d.search, map[string]any{d.question: t.corpus.question(i), "limit": 10})
		found := append(answer.Entries, answer.Results...)
		if len(found) > 0 && strings.HasPrefix(found[0].Key, notePrefix) {
			answered++
		}
		read["hits"] += float64(len(found)) / float64(t.calls)
		return took, err
	})
	// A question may fairly match nothing, but the median must be that of searches which found notes.
	if err == nil && answered <= t.calls/2 {
		err = fmt.Errorf("%s found notes for only %d of %d questions", d.search, answered, t.calls)
	}
	return read, err
}
