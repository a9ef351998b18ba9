package cli

import (
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

// sharePlan takes the text as a parameter, so that braces in it stay text.
const sharePlan = `{"steps": [{"id": "share", "tool": "` + core.ToolShare + `", "args": {"text": "{{ params.text }}"}}]}`

func (s *session) memoryCommand() *cobra.Command {
	var namespace string
	cmd := family("memory", "Keep, find and erase notes",
		s.remote("list [WORDS]", "List your memories and the shared ones, or search them", cobra.MaximumNArgs(1), func(ctx context.Context, api client.Client, args []string) error {
			memories, err := client.List[core.Memory](ctx, api, client.Query("/api/memories", "namespace", namespace, "q", strings.Join(args, "")), 0)
			return table(s, memories, err, "ID\tSHARED BY\tTEXT", func(m core.Memory) []any {
				if !m.Shared {
					m.Author = ""
				}
				return []any{m.ID, m.Author, m.Text}
			})
		}),
		s.remote("add TEXT", "Keep a private note", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
			kept, err := client.Post[core.Memory](ctx, api, "/api/memories", map[string]string{"text": args[0], "namespace": namespace})
			return s.show(kept, err, func() { s.say("It is kept as %s.", kept.ID) })
		}),
		s.remote("share TEXT", "Keep a note for everyone in the namespace, once you have confirmed it", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
			params, _ := core.Encode(map[string]string{"text": args[0]})
			task, err := client.Post[core.Task](ctx, api, "/api/tasks", tasks.Submission{Plan: []byte(sharePlan), Params: params, Namespace: core.Namespace(namespace)})
			if err != nil {
				return err
			}
			return s.follow(ctx, api, core.Task{ID: task.ID}, s.attend(api, false))
		}),
		s.remote("forget ID", "Erase a memory", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
			erased, err := client.Call[core.Memory](ctx, api, http.MethodDelete, client.Query(client.Path("/api/memories/%s", args[0]), "namespace", namespace), nil)
			return s.show(erased, err, func() { s.say("It is forgotten.") })
		}),
	)
	cmd.PersistentFlags().StringVar(&namespace, "namespace", "", "by default, your first")
	return cmd
}
