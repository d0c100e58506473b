package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) dryRun(ctx context.Context, request tools.RunRequest) (*tools.Outline, error) {
	var result struct {
		Plan     *tools.Outline `json:"plan"`
		Warnings []string       `json:"warnings"`
	}
	request.DryRun = true
	// It runs nothing, so unlike a.call this leaves alone a daemon that has another PATH.
	err := a.withClient(ctx, true, func(client *mcp.Client) error { return client.Call(ctx, "workflow/execute", request, &result) })
	warn(result.Warnings...)
	return result.Plan, err
}

func (a *app) printPlan(ctx context.Context, request tools.RunRequest) error {
	plan, err := a.dryRun(ctx, request)
	if err != nil {
		return err
	} else if a.json {
		return printJSON(plan)
	}
	steps := newTable("STEP", "AFTER", "BY", "DOES")
	for _, s := range plan.Steps {
		by := "shell"
		if s.Command == "" {
			by = cmp.Or(s.Agent, "an agent") + " (" + s.Runtime + ")"
		}
		does := append(qualifiers(s), text.FirstLine(strings.Join(strings.Fields(cmp.Or(s.Command, s.Description)), " "), 80))
		steps.add(s.Step, cmp.Or(text.FirstLine(strings.Join(s.Depends, ", "), 40), "-"), by, strings.Join(does, ": "))
	}
	steps.print()
	note("\n%s is in order. Nothing was run.", plan.Name)
	return nil
}

func qualifiers(s tools.OutlineStep) (words []string) {
	if s.ForEach != "" {
		words = append(words, "for each of "+s.ForEach)
	}
	if s.Condition != "" {
		words = append(words, "if "+text.FirstLine(s.Condition, 80))
	}
	if s.Review != "" {
		words = append(words, "reviewed by "+s.Review)
	}
	return words
}

// mermaidSpecial matches characters that could end a Mermaid label, or be read as markup.
var mermaidSpecial = text.LazyRegexp(`[^\pL\pN .,:_=!()/'-]`)

func (a *app) graph(ctx context.Context, arg string) error {
	request, err := a.workflowRequest(arg)
	if err != nil {
		return err
	}
	plan, err := a.dryRun(ctx, request)
	if err != nil {
		return err
	}
	say("flowchart TD")
	nodes := map[string]int{} // numbered, since a step may be called "end"
	for i, s := range plan.Steps {
		nodes[s.Step] = i
		lines := append([]string{s.Step}, qualifiers(s)...)
		for i, line := range lines {
			lines[i] = mermaidSpecial().ReplaceAllStringFunc(line, func(c string) string { return fmt.Sprintf("#%d;", []rune(c)[0]) })
		}
		shape := `s%d["%s"]`
		if s.Command == "" {
			shape = `s%d(["%s"])`
		}
		say("    "+shape, i, strings.Join(lines, "<br>"))
		for _, id := range s.Depends {
			say("    s%d --> s%d", nodes[id], i)
		}
	}
	return nil
}
