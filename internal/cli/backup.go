package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"countersign/internal/backup"
	"countersign/internal/core"
)

func (s *session) backupCommand() *cobra.Command {
	return s.withConfigFlag(command("backup FILE", "Copy the data folder to a new file, even while the service runs", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		cfg, err := s.loadConfig()
		if err != nil {
			return err
		}
		manifest, err := backup.Write(ctx, s.appOptions(cfg, slog.LevelWarn), args[0])
		return s.show(manifest, err, func() { s.say("Wrote %s. It holds the audit key and all data, so keep it secret.", args[0]) })
	}))
}

func (s *session) restoreCommand() *cobra.Command {
	var inPlace bool
	cmd := command("restore FILE", "Fill an empty data folder from a backup, with the kill switch on", cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		cfg, err := s.loadConfig()
		if err != nil {
			return err
		}
		var report backup.Report
		switch options := s.appOptions(cfg, slog.LevelWarn); {
		case inPlace == (len(args) == 1):
			return usage("give either a backup's file or --in-place")
		case inPlace:
			report, err = backup.Secure(ctx, options)
		default:
			report, err = backup.Restore(ctx, options, args[0])
		}
		return s.show(report, err, func() {
			if !inPlace {
				s.say("Restored the backup of %s.", cell(report.MadeAt))
			}
			s.say("The kill switch is on, with %s paused. Of %s, %s must be reconciled now, and each later write in its turn.",
				core.Count(report.Schedules, "schedule"), core.Count(report.Tasks, "open task"), core.Count(report.Writes, "write"))
			s.say("Start the service. Repeat what was changed since the backup, such as revoking a key, before `countersign killswitch off`.")
		})
	})
	cmd.Flags().BoolVar(&inPlace, "in-place", false, "the data was put back by other means; only make it safe to serve")
	return s.withConfigFlag(cmd)
}
