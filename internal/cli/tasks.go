package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) tasksCommand() *cobra.Command {
	return family("tasks", "List, inspect, cancel and retry tasks",
		s.listTasksCommand(),
		s.onTask("show", "Show a task", func(ctx context.Context, api client.Client, id string) error {
			task, err := client.Get[core.Task](ctx, api, client.Path("/api/tasks/%s", id))
			return s.show(task, err, func() { s.describeTask(task) })
		}),
		s.callsCommand(),
		s.wrongCommand(),
		s.followCommand("follow", "Follow a task from its start", nil),
		s.onTask("cancel", "Cancel a task; calls already sent run to their end", func(ctx context.Context, api client.Client, id string) error {
			task, err := client.Post[core.Task](ctx, api, client.Path("/api/tasks/%s/cancel", id), nil)
			return s.show(task, err, func() { s.say("The task is %s.", task.Status) })
		}),
		s.followCommand("retry", "Reopen a failed task and follow it; no call that succeeded is repeated", func(ctx context.Context, api client.Client, id string) error {
			_, err := client.Post[core.Task](ctx, api, client.Path("/api/tasks/%s/retry", id), nil)
			return err
		}),
	)
}

type taskAction func(ctx context.Context, api client.Client, id string) error

func (s *session) onTask(verb, short string, run taskAction) *cobra.Command {
	return completing(s, s.remote(verb+" TASK", short, cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		return run(ctx, api, args[0])
	}), "/api/tasks", func(task core.Task) string { return task.ID })
}

func (s *session) listTasksCommand() *cobra.Command {
	var status, requester, namespace string
	var limit int
	cmd := s.remote("list", "List tasks, newest first", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		found, err := client.List[core.Task](ctx, api, client.Query("/api/tasks", "status", status, "requester", requester, "namespace", namespace), limit)
		return table(s, found, err, "TASK\tSTATUS\tFROM\tCREATED\tWHAT", func(t core.Task) []any {
			return []any{t.ID, t.Status, t.Requester, t.CreatedAt, firstLine(cmp.Or(t.Input, t.Skill, "(a plan)"))}
		})
	})
	cmd.Flags().StringVar(&status, "status", "", "only those with this status")
	cmd.Flags().StringVar(&requester, "requester", "", "only this `user`'s")
	cmd.Flags().StringVar(&namespace, "namespace", "", "only those here and below")
	cmd.Flags().IntVar(&limit, "limit", 50, "the most to list; 0 for all")
	return cmd
}

func (s *session) callsCommand() *cobra.Command {
	var asCSV bool
	cmd := s.onTask("calls", "List a task's calls; --json gives their results whole", func(ctx context.Context, api client.Client, id string) error {
		if asCSV {
			return s.exportCalls(ctx, api, id)
		}
		calls, err := client.List[core.CallView](ctx, api, client.Path("/api/tasks/%s/calls?limit=1000&results=%s", id, strconv.FormatBool(s.json)), 0)
		return table(s, calls, err, "STEP\tTOOL\tSTATUS\tARGUMENTS\tNOTE", func(c core.CallView) []any { return []any{c.Step, c.Tool, c.Status, c.Args, c.Note} })
	})
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

func (s *session) followCommand(verb, short string, first taskAction) *cobra.Command {
	var wait bool
	cmd := s.onTask(verb, short, func(ctx context.Context, api client.Client, id string) error {
		task, err := client.Get[core.Task](ctx, api, client.Path("/api/tasks/%s", id))
		if first == nil {
			task.Events = 0
		} else if err == nil {
			err = first(ctx, api, id)
		}
		if err != nil {
			return err
		}
		return s.follow(ctx, api, task, s.attend(api, wait))
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "keep following while the task waits for people")
	return cmd
}

func (s *session) describeTask(task core.Task) {
	s.say("Task     %s\nStatus   %s\nFrom     %s in %s, %s\nRoute    %s %s\nCalls    %s",
		task.ID, strings.TrimSuffix(string(task.Status)+": "+task.Reason, ": "), task.Requester, task.Namespace, cell(task.CreatedAt), task.Route, task.Skill, core.Tally(task.Calls))
	if usage := task.Usage; usage.ModelCalls > 0 {
		s.say("Model    %s, %d tokens in and %d out", core.Count(int(usage.ModelCalls), "call"), usage.InputTokens, usage.OutputTokens)
	}
	if task.Error != nil {
		s.say("Error    %s: %s", task.Error.Code, task.Error.Message)
	}
	for _, text := range []string{task.Input, task.Output} {
		if text != "" {
			s.say("\n%s", text)
		}
	}
}
