package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// corpus is the notes on coding work, and the questions about them, that the memory's relevance test uses.
type corpus struct {
	notes, questions []string
}

func readCorpus(checkout string) (c corpus, err error) {
	dir := filepath.Join(checkout, "memory", "memorydb", "testdata")
	if c.notes, err = readTexts(filepath.Join(dir, "entries.jsonl")); err != nil {
		return c, err
	}
	c.questions, err = readTexts(filepath.Join(dir, "questions.jsonl"))
	return c, err
}

func readTexts(path string) (texts []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var line struct{ Content, Question string }
		if err := lines.Decode(&line); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		texts = append(texts, line.Content+line.Question)
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return texts, nil
}

func (c corpus) note(i int) string     { return c.notes[i%len(c.notes)] }
func (c corpus) question(i int) string { return c.questions[i%len(c.questions)] }

// taskSpec is what every side is asked to store as a task.
type taskSpec struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Agent       string `json:"assignToAgent,omitempty"`
	Command     string `json:"command,omitempty"`
}

func (c corpus) task(i int, agent string) taskSpec {
	return taskSpec{Type: "research", Description: c.question(i), Agent: agent}
}
