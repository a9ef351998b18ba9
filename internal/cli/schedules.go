package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/schedules"
	"countersign/internal/tasks"
)

// runTime shows a time in the schedule's zone, as the service gave it.
const runTime = "Mon 2006-01-02 15:04:05 -07:00"

func (s *session) schedulesCommand() *cobra.Command {
	return family("schedules", "Run skills and plans at set times",
		s.remote("list", "List schedules", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			found, err := client.List[core.Schedule](ctx, api, "/api/schedules", 0)
			return table(s, found, err, "SCHEDULE\tNAME\tOWNER\tWHAT\tNEXT\tLAST", func(one core.Schedule) []any {
				next := "paused"
				if len(one.NextRuns) > 0 {
					next = one.NextRuns[0].Format(runTime)
				}
				return []any{one.ID, one.Name, one.Owner, cmp.Or(one.Skill, "(a plan)"), next, runOutcome(one.LastRun)}
			})
		}),
		s.createScheduleCommand(),
		s.scheduleCall("show", "Show a schedule and its next times", http.MethodGet, ""),
		s.scheduleRunsCommand(),
		s.scheduleCall("pause", "Pause a schedule; its open task goes on", http.MethodPost, "/pause"),
		s.scheduleCall("resume", "Resume a schedule from its next time on", http.MethodPost, "/resume"),
		s.runScheduleCommand(),
		s.onSchedule("delete", "Delete a schedule; its tasks stay", func(ctx context.Context, api client.Client, path string) error {
			gone, err := client.Call[core.Schedule](ctx, api, http.MethodDelete, path, nil)
			return s.show(gone, err, func() { s.say("%s is deleted.", gone.Name) })
		}),
	)
}

func (s *session) onSchedule(verb, short string, run func(ctx context.Context, api client.Client, path string) error) *cobra.Command {
	return completing(s, s.remote(verb+" SCHEDULE", short, cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		return run(ctx, api, client.Path("/api/schedules/%s", args[0]))
	}), "/api/schedules", func(one core.Schedule) string { return one.ID })
}

func (s *session) scheduleCall(verb, short, method, suffix string) *cobra.Command {
	return s.onSchedule(verb, short, func(ctx context.Context, api client.Client, path string) error {
		return s.showSchedule(client.Call[core.Schedule](ctx, api, method, path+suffix, nil))
	})
}

func (s *session) createScheduleCommand() *cobra.Command {
	var wanted schedules.NewSchedule
	var job tasks.Submission
	var planFile string
	cmd := s.remote("create NAME --cron CRON --zone ZONE (--skill NAME | --plan FILE) [KEY=VALUE...]", "Create a schedule that runs in your name", cobra.MinimumNArgs(1),
		func(ctx context.Context, api client.Client, args []string) error {
			if err := s.compose(ctx, api, &job, planFile, args[1:]); err != nil {
				return err
			}
			wanted.Name, wanted.Skill, wanted.Plan, wanted.Params, wanted.Namespace = args[0], job.Skill, job.Plan, job.Params, job.Namespace
			return s.showSchedule(client.Post[core.Schedule](ctx, api, "/api/schedules", wanted))
		})
	cmd.Example = `  countersign schedules create weekly --cron "0 9 * * MON" --zone Europe/Berlin --skill pay-vendor vendor=V-100 --yes`
	flags := cmd.Flags()
	flags.StringVar(&wanted.Cron, "cron", "", "minute, hour, day, month and weekday; or @daily, or @every 15m")
	flags.StringVar(&wanted.TimeZone, "zone", "", "the time zone, such as Europe/Berlin or UTC")
	flags.StringVar(&wanted.CatchUp, "catch-up", "", "how late a run may still start (default 10m)")
	flags.StringVar(&job.Skill, "skill", "", "an installed skill, as `NAME` or NAME@VERSION; the version is pinned now")
	flags.StringVar(&planFile, "plan", "", "the plan in a JSON `file`, or - for standard input")
	flags.StringVar((*string)(&job.Namespace), "namespace", "", "where its tasks run (default: your first)")
	flags.BoolVarP(&wanted.Confirmed, "yes", "y", false, "confirm every run's writes in advance; approvals are still needed")
	cmd.MarkFlagsOneRequired("cron")
	cmd.MarkFlagsOneRequired("zone")
	cmd.MarkFlagsOneRequired("skill", "plan")
	cmd.MarkFlagsMutuallyExclusive("skill", "plan")
	return s.withListFlags(cmd)
}

func (s *session) runScheduleCommand() *cobra.Command {
	var key string
	cmd := s.onSchedule("run", "Start a run now, and print its task's id", func(ctx context.Context, api client.Client, path string) error {
		run, err := client.Post[core.ScheduleRun](ctx, api.With("Idempotency-Key", key), path+"/run", nil)
		return s.show(run, err, func() { s.say("%s", run.TaskID) })
	})
	cmd.Flags().StringVar(&key, "idempotency-key", "", "makes it safe to run the command again: the same `key` gives the same run")
	return cmd
}

func (s *session) scheduleRunsCommand() *cobra.Command {
	var limit int
	cmd := s.onSchedule("runs", "List a schedule's runs, newest first", func(ctx context.Context, api client.Client, path string) error {
		runs, err := client.List[core.ScheduleRun](ctx, api, path+"/runs", limit)
		return table(s, runs, err, "DUE\tBY\tOUTCOME\tTASK\tREASON", func(run core.ScheduleRun) []any {
			return []any{run.Due, run.StartedBy, runOutcome(&run), run.TaskID, run.Reason}
		})
	})
	cmd.Flags().IntVar(&limit, "limit", 50, "the most to list; 0 for all")
	return cmd
}

func runOutcome(run *core.ScheduleRun) string {
	switch {
	case run == nil:
		return "no run yet"
	case run.Status == core.RunStarted:
		return string(run.TaskStatus)
	case run.Status == core.RunSkipped:
		return fmt.Sprintf("skipped %s (%s)", core.Count(run.Times, "time"), run.Cause)
	}
	return run.Status
}

func (s *session) showSchedule(one core.Schedule, err error) error {
	return s.show(one, err, func() {
		confirmation := "confirmed by its owner each time"
		if one.Confirmed {
			confirmation = "confirmed in advance"
		}
		s.say("Schedule %s (%s)\nOwner    %s in %s\nRuns     %s, %s\nWhen     %s in %s, up to %s late\nLast     %s",
			one.Name, one.ID, one.Owner, one.Namespace, cmp.Or(one.Skill, "a plan"), confirmation, one.Cron, one.TimeZone, one.CatchUp, runOutcome(one.LastRun))
		if one.LastRun != nil && one.LastRun.Reason != "" {
			s.say("         %s", one.LastRun.Reason)
		}
		if one.PausedBy != "" {
			s.say("Paused   by %s", one.PausedBy)
		}
		for _, at := range one.NextRuns {
			s.say("Next     %s", at.Format(runTime))
		}
	})
}
