package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

func (a *app) validateSettings() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Check the settings, .env, the gateway's files and the saved workflows",
		Long: `Check the settings, .env, the gateway's files and the saved workflows. FILE takes the place of the settings file.
It starts nothing, and needs no trust. The exit status is 1 if a file is broken.`,
		Example: "  claude-flow config validate",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			a.configFile = cmp.Or(strings.Join(args, ""), a.configFile)
			p, err := a.project(command.Context())
			if err != nil {
				return err
			}
			found := a.validateFiles(command.Context(), p)
			warn(found.Warnings...)
			switch {
			case a.json:
				if err := printJSON(found.ValidateResult); err != nil {
					return err
				}
			case found.Valid && len(found.Warnings) > 0:
				say("The settings are in order, but for %s.", plural(len(found.Warnings), "warning"))
			case found.Valid:
				say("The settings are in order.")
			}
			return errors.Join(found.failures...)
		},
	}
}

// validation gathers what is wrong with a project's files.
type validation struct {
	tools.ValidateResult
	failures []error
}

func (v *validation) fail(err error) {
	if err == nil {
		return
	}
	problems := fault.From(err).Problems
	if len(problems) == 0 {
		problems = []string{err.Error()}
	}
	v.Valid, v.Errors, v.failures = false, append(v.Errors, problems...), append(v.failures, err)
}

// validateFiles reads each file as it is now, whether or not it is trusted.
func (a *app) validateFiles(ctx context.Context, p project.Project) *validation {
	v := &validation{}
	v.Valid, v.Errors, v.Warnings = true, []string{}, []string{}
	sources := a.sources(p)
	sources.Trust = nil
	var runtimes []string // nil takes any name
	settings, err := config.Load(sources)
	if err != nil {
		settings = config.Default() // the other files are still checked
	} else {
		v.Warnings = append(v.Warnings, settings.Warnings...)
		if _, inForce, err := a.settings(ctx); err != nil {
			v.Warnings = append(v.Warnings, err.Error())
		} else if inForce.Held != nil {
			v.Warnings = append(v.Warnings, inForce.Held.Error())
		}
		runtimes, err = runtimeNames(ctx, p, sources, settings)
	}
	v.fail(err)
	broken, warnings := gateway.Validate(p, settings)
	v.Warnings = append(v.Warnings, warnings...)
	for _, err := range broken {
		v.fail(err)
	}
	v.checkWorkflows(p, runtimes)
	return v
}

// runtimeNames fails on settings that a daemon would not start with.
func runtimeNames(ctx context.Context, p project.Project, sources config.Sources, settings *config.Config) ([]string, error) {
	env, err := offlineEnvironment(ctx, p, sources, settings)
	if err != nil {
		return nil, err
	}
	names := []string{agents.External}
	for _, found := range env.Runtimes {
		names = append(names, found.Name)
	}
	return names, nil
}

func (v *validation) checkWorkflows(p project.Project, runtimes []string) {
	entries, _ := os.ReadDir(p.WorkflowsDir()) // the folder need not exist
	for _, entry := range entries {
		if !document.HasExtension(entry.Name()) || entry.IsDir() {
			continue
		}
		file := filepath.Join(p.WorkflowsDir(), entry.Name())
		read, err := document.Read(file)
		if err != nil {
			v.fail(err)
			continue
		}
		planned, err := plan.New(read, plan.Request{File: file, Source: strings.TrimPrefix(file, p.Root+"/"), Runtimes: runtimes})
		if planned != nil {
			v.Warnings = append(v.Warnings, planned.Warnings...)
		}
		v.fail(err)
	}
}
