package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/notify"
)

func (s *session) notificationsCommand() *cobra.Command {
	const path = "/api/admin/notifications"
	test := s.remote("test RECEIVER", "Send a receiver a test notification", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		trial, err := client.Post[notify.Trial](ctx, api, client.Path(path+"/%s/test", args[0]), nil)
		if err == nil && !trial.Delivered {
			err = fmt.Errorf("it was not delivered: %s", trial.Error)
		}
		return s.show(trial, err, func() { s.say("It was delivered.") })
	})
	return family("notifications", "See how webhooks and Slack are doing, and test them",
		s.remote("list", "List the receivers", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			receivers, err := client.List[notify.ReceiverReport](ctx, api, path, 0)
			return table(s, receivers, err, "RECEIVER\tHOST\tFORMAT\tNAMESPACE\tWAITING\tLAST ERROR", func(r notify.ReceiverReport) []any {
				return []any{r.ID, r.Host, r.Format, r.Namespace, r.Waiting, r.LastError}
			})
		}),
		completing(s, test, path, func(r notify.ReceiverReport) string { return r.ID }),
	)
}
