package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

func (s *session) runCommand() *cobra.Command {
	var submission tasks.Submission
	var planFile, key string
	var detach, wait bool
	cmd := s.remote(`run "TEXT" | --skill NAME [KEY=VALUE...] | --plan FILE [KEY=VALUE...]`, "Submit a task and follow it", cobra.ArbitraryArgs,
		func(ctx context.Context, api client.Client, args []string) error {
			if err := s.compose(ctx, api, &submission, planFile, args); err != nil {
				return err
			}
			task, err := client.Post[core.Task](ctx, api.With("Idempotency-Key", key), "/api/tasks", submission)
			if err != nil || detach {
				return s.show(task, err, func() { s.say("%s", task.ID) })
			}
			s.note("Task %s", task.ID)
			return s.follow(ctx, api, core.Task{ID: task.ID}, s.attend(api, wait))
		})
	cmd.Long = cmd.Short + `.

On a terminal it asks you to confirm each write, and then waits for the approvers. Elsewhere it
ends with code 4 once the task needs a person, unless --wait is given. Ctrl-C leaves the task running.

A parameter is KEY=VALUE, KEY=@FILE, or KEY:=JSON to be sure of its type. A list can be a CSV file.`
	cmd.Example = `  countersign run "Which invoices are overdue?"
  countersign run --skill pay-vendor vendor=V-100
  countersign run --skill pay-list rows=@invoices.csv
  countersign run --plan payment-run.json --yes`
	flags := cmd.Flags()
	flags.StringVar(&submission.Skill, "skill", "", "run an installed skill, as `NAME` or NAME@VERSION")
	flags.StringVar(&planFile, "plan", "", "run the plan in a JSON `file`, or - for standard input")
	flags.StringVar((*string)(&submission.Namespace), "namespace", "", "where the task runs (default: your first)")
	flags.BoolVarP(&submission.Confirmed, "yes", "y", false, "confirm a skill's or plan's writes in advance; approvals are still needed")
	flags.BoolVar(&submission.UseModel, "model", false, "give the text to the model even if it matches a skill")
	flags.BoolVar(&submission.DryRun, "dry-run", false, "make the reads, print the preview, and change nothing")
	flags.StringVar(&key, "idempotency-key", "", "makes it safe to run the command again: the same `key` gives the same task")
	flags.BoolVarP(&detach, "detach", "d", false, "print the task's id and return")
	flags.BoolVar(&wait, "wait", false, "keep following while the task waits for people")
	cmd.MarkFlagsMutuallyExclusive("skill", "plan")
	return s.withListFlags(cmd)
}

// compose fills in what the command's arguments ask for.
func (s *session) compose(ctx context.Context, api client.Client, submission *tasks.Submission, planFile string, args []string) (err error) {
	var schemas json.RawMessage
	switch {
	case planFile != "":
		if submission.Plan, err = s.readText(planFile); err != nil {
			return err
		}
		if !utf8.Valid(submission.Plan) {
			return usage("%s is not UTF-8: save it as that", planFile)
		}
		if fault, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(submission.Plan, new(json.RawMessage))); broken {
			return usage("%s is not JSON: line %d: %v", planFile, 1+bytes.Count(submission.Plan[:fault.Offset], []byte("\n")), fault)
		}
	case submission.Skill != "":
		skill, err := client.Get[core.Listing](ctx, api, client.Path("/api/skills/%s", submission.Skill))
		if err != nil {
			return err
		}
		schemas = skill.Params
	case len(args) == 0:
		return usage(`say what to do: countersign run "TEXT", or give --skill or --plan`)
	default:
		submission.Input = strings.Join(args, " ")
		return nil
	}
	submission.Params, err = s.readJobParams(ctx, api, *submission, args, schemas)
	return err
}
