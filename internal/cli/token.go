package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

func (s *session) tokenCommand() *cobra.Command {
	var ballot tasks.Ballot
	cmd := s.remote("token REQUEST DECISION", "Print the data of a Temporal signal that casts your vote, once", cobra.ExactArgs(2),
		func(ctx context.Context, api client.Client, args []string) error {
			request, err := client.Get[core.Request](ctx, api, client.Path("/api/approvals/%s", args[0]))
			if err != nil {
				return err
			}
			ballot.Digest, ballot.Decision = request.Digest, core.Decision(strings.ReplaceAll(strings.ToLower(args[1]), "-", "_"))
			token, err := client.Post[tasks.Token](ctx, api, client.Path("/api/approvals/%s/token", request.ID), ballot)
			return s.show(token, err, func() {
				s.note("%s\n\nTo answer %s, send this before %s as the signal %s to the workflow %s:",
					request.Summary, ballot.Decision, cell(token.ExpiresAt), core.SignalDecision, token.WorkflowID)
				s.say(`{"token": %q}`, token.Token)
			})
		})
	cmd.Flags().StringVarP(&ballot.Comment, "comment", "m", "", "a note for the requester and the audit log, or the answer to a question")
	cmd.Flags().StringSliceVar(&ballot.Skip, "skip", nil, "with approve, strike out these `calls`")
	return cmd
}
