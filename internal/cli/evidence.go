package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"countersign/internal/audit"
	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) evidenceCommand() *cobra.Command {
	var path string
	cmd := s.onTask("evidence", "Export a task's signed evidence", func(ctx context.Context, api client.Client, id string) error {
		if path == "" && s.screen {
			return usage("a bundle belongs in a file: give --output FILE, or redirect it")
		}
		bundle, err := api.Open(ctx, http.MethodGet, client.Path("/api/tasks/%s/evidence", id), nil)
		if err != nil {
			return err
		}
		defer bundle.Close()
		if path == "" {
			_, err = io.Copy(s.out, bundle)
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return usage("%v", err)
		}
		_, err = io.Copy(file, bundle)
		if err = errors.Join(err, file.Close()); err != nil {
			os.Remove(path)
		}
		return err
	})
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to this new `file`, not to standard output")
	return cmd
}

func (s *session) verifyEvidence(path, key string) error {
	bundle, err := s.open(path)
	if err != nil {
		return err
	}
	defer bundle.Close()
	report, err := audit.CheckEvidence(bundle, key)
	return verdict(report.OK, s.show(report, err, func() {
		s.sayProblems("The bundle", report.OK, report.Problems)
		s.say("%s", core.Printable(fmt.Sprintf("Task %s of %s had the status %s on %s.", report.TaskID, report.Requester, cmp.Or(report.Status, "open"), cell(report.MadeAt))))
		s.say("%s, %s, %s.", core.Count(report.Counts["events"], "event"), core.Count(report.Counts["calls"], "call"), core.Count(report.Counts["requests"], "request"))
		s.say("Key %s.", report.Key.Fingerprint)
		if !report.KeyChecked {
			s.say("Anyone can sign a bundle: compare this key with the one that you have on record, or give that with --key.")
		}
	}))
}
