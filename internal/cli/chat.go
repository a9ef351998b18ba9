package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"countersign/internal/chat"
	"countersign/internal/client"
)

func (s *session) chatCommand() *cobra.Command {
	var name, namespace string
	cmd := s.remote("chat [MESSAGE]", "Send a message in a conversation; with none, one for each line typed", cobra.MaximumNArgs(1),
		func(ctx context.Context, api client.Client, args []string) error {
			send := func(message string) error {
				reply, err := client.Post[chat.Reply](ctx, api, "/api/chat", map[string]string{"message": message, "session_id": name, "namespace": namespace})
				return s.show(reply, err, func() { s.say("%s", reply.Text) })
			}
			if len(args) == 1 {
				return send(args[0])
			}
			for {
				line, err := s.ask(ctx, ">")
				if line != "" {
					err = cmp.Or(send(line), err)
				}
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	cmd.Flags().StringVar(&name, "session", chat.DefaultSession, "the conversation's `name`")
	cmd.Flags().StringVar(&namespace, "namespace", "", "by default, your first")
	return cmd
}
