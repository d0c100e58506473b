package deliver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	maxSubject = 72
	// maxFallbackBody bounds how much of a task's description goes into the history.
	maxFallbackBody = 600
)

var (
	ourTrailer = text.LazyRegexp(`(?im)^[ \t]*(Task:[ \t]*task_\w+|(Runtime|Model):[ \t]*\S+)[ \t]*$\n?`)
	trailers   = text.LazyRegexp(`\n\n([A-Za-z][\w-]*: .+\n)+$`)
	code       = text.LazyRegexp("(?s)```.*?```|`[^`\n]*`")
	colour     = text.LazyRegexp(`(?i)#\d{6}\b|\b(colou?rs?|background|fill)\b[^\n.]*`)
	closing    = text.LazyRegexp(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?|reopen(s|ed)?):?\s+((\S+/\S+)?#\d|https?://|(?-i:[A-Z][A-Z0-9]+)-\d)`)
	blankLines = text.LazyRegexp(`[ \t]*\n\s*\n`)
	// reference has a word that denies, the keyword, and then what is referred to: a number or an address, or else a tracker's key.
	reference = text.LazyRegexp(`(?i:(not|n't|n’t|never|partly|partially)\s+)?(?:\b(?i:(close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see|issue|ticket)):?\s+|^|[^\w/&#.-])` +
		`(?:((?:[\w.-]+/[\w.-]+)?#[1-9]\d*|https?://[^\s<>()]+/(?:issues|pulls?|browse)/(?:[A-Z]+-)?\d+)|([A-Z][A-Z0-9]+-\d+))\b`)
	// notTicket matches the names of standards that look like a tracker's key.
	notTicket = text.LazyRegexp(`^(UTF|SHA|ISO|RFC|AES|MD|TLS|HTTP|PEP|GPT|IEEE|CRC|RSA|X86|BASE)-`)
)

// Author says who did a task's work. A field is empty if that is not known.
type Author struct {
	Runtime string `json:"runtime,omitempty"`
	Model   string `json:"model,omitempty"`
}

// Masked returns a task without the secrets that its caller wrote into it. What its attempts reported is masked already.
func Masked(task tasks.Task, secrets *secret.Set) tasks.Task {
	task.Name, task.Description, task.Command = secrets.Mask(task.Name), secrets.Mask(task.Description), secrets.Mask(task.Command)
	return task
}

// Message returns the message of a task's commit: what its agent wrote, or else the start of the task. It adds the task's references to issues, and trailers.
func Message(written string, task tasks.Task, author Author) string {
	message := normalize(written)
	if message == "" {
		message = cmp.Or(normalize(fallback(task)), "Change files for a task")
	}
	if missing := MissingReferences(message, task); len(missing) > 0 {
		at := len(message)
		if found := trailers().FindStringIndex(message + "\n"); found != nil {
			at = found[0]
		}
		message = message[:at] + "\n\n" + strings.Join(missing, "\n") + message[at:]
	}
	if !trailers().MatchString(message + "\n") {
		message += "\n"
	}
	message += "\nTask: " + task.ID
	for _, trailer := range [][2]string{{"Runtime", author.Runtime}, {"Model", author.Model}} {
		if value := strings.Join(strings.Fields(text.StripControls(trailer[1])), " "); value != "" {
			message += "\n" + trailer[0] + ": " + value
		}
	}
	return message
}

// RevertSubject returns the subject of the commit that undoes one with a message. It closes none of the issues that that did.
func RevertSubject(message string) string {
	subject, _, _ := strings.Cut(message, "\n")
	return `Revert "` + closing().ReplaceAllString(subject, "refs $4") + `"`
}

// normalize leaves a subject, an empty line and a body, with no trailer that is the daemon's to write.
func normalize(message string) string {
	message = strings.TrimPrefix(strings.ToValidUTF8(strings.ReplaceAll(message, "\r\n", "\n"), "?"), "\ufeff")
	message = strings.TrimSpace(ourTrailer().ReplaceAllString(text.StripControls(message), ""))
	subject, body, _ := strings.Cut(message, "\n")
	return strings.TrimSpace(blankLines().ReplaceAllString(subject+"\n\n"+body, "\n\n"))
}

// fallback prefers the description to a name of one word, which is an id more often than a title.
func fallback(task tasks.Task) string {
	paragraph, _, _ := strings.Cut(blankLines().ReplaceAllString(strings.TrimSpace(task.Description), "\n\n"), "\n\n")
	if rest, isHeading := strings.CutPrefix(strings.TrimLeft(paragraph, "#"), " "); isHeading {
		paragraph = rest
	}
	if name := strings.TrimSpace(task.Name); strings.Contains(name, " ") && !strings.HasSuffix(name, "…") || name != "" && task.Description == task.Command {
		paragraph = name
	}
	line, _, more := strings.Cut(paragraph, "\n")
	subject := strings.TrimSpace(line)
	if runes := []rune(subject); len(runes) > maxSubject {
		subject, more = string(runes[:maxSubject]), true
		if sentence, _, whole := strings.Cut(subject, ". "); whole {
			subject = sentence
		} else {
			subject = strings.TrimRight(subject[:cmp.Or(strings.LastIndex(subject, " ")+1, len(subject))], " .,;:") + "…"
		}
	}
	if !more {
		return subject
	}
	return subject + "\n\n" + text.Head(paragraph, maxFallbackBody)
}

// MissingReferences returns a line, such as "Closes #42" or "Refs #7", for each issue that a task names and that written does not, or does not close.
func MissingReferences(written string, task tasks.Task) (lines []string) {
	if task.Description == task.Command {
		task.Description = ""
	}
	has, named := references(written), references(task.Name+"\n"+task.Description)
	if source := task.Source; source != nil && source.Issue != 0 { // what the issue's own text closes is not the task's to close
		named = []issueReference{{fmt.Sprint("#", source.Issue), true}}
	}
	for _, r := range named {
		closes := slices.Contains(named, issueReference{r.name, true})
		mention := regexp.MustCompile(`(^|[^\w/])` + regexp.QuoteMeta(r.name) + `\b`)
		switch {
		case closes && !slices.Contains(has, issueReference{r.name, true}):
			lines = append(lines, "Closes "+r.name)
		case !closes && !mention.MatchString(written):
			lines = append(lines, "Refs "+r.name)
		}
		has, written = append(has, issueReference{r.name, closes}), written+" "+r.name
	}
	return lines
}

type issueReference struct {
	name   string
	closes bool
}

// maxReferences bounds what a pasted log can add to a message.
const maxReferences = 20

// references returns the issues that a text names outside code. A tracker's key counts only at its start, or after a keyword.
func references(s string) (found []issueReference) {
	s = strings.TrimSpace(code().ReplaceAllString(s, " "))
	colours := strings.Join(colour().FindAllString(s, -1), " ")
	for _, m := range reference().FindAllStringSubmatch(s, -1) {
		denied, keyword, name := m[1] != "", strings.ToLower(m[2]), m[3]
		if keyword == "" && strings.HasPrefix(name, "#") && (len(name) == 4 || len(name) == 7) && strings.Contains(colours, name) {
			continue
		}
		if key := m[4]; key != "" && !notTicket().MatchString(key) && (keyword != "" || strings.HasPrefix(strings.TrimLeft(s, "[("), key)) {
			name = key
		}
		if name != "" && len(found) < maxReferences {
			closes := strings.HasPrefix(keyword, "clos") || strings.HasPrefix(keyword, "fix") || strings.HasPrefix(keyword, "resolv")
			found = append(found, issueReference{name, closes && !denied})
		}
	}
	return found
}
