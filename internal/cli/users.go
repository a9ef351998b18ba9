package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"countersign/internal/app"
	"countersign/internal/auth"
	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) usersCommand() *cobra.Command {
	return family("users", "Manage users and their keys",
		s.remote("list", "List the users that you manage", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			users, err := client.List[core.User](ctx, api, "/api/admin/users", 0)
			return table(s, users, err, "USER\tROLES\tNAMESPACES\tDISABLED", func(u core.User) []any { return []any{u.ID, u.Roles, u.Namespaces, u.Disabled} })
		}),
		s.remote("me", "Show who your key stands for", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			me, err := client.Get[core.Principal](ctx, api, "/api/me")
			return s.show(me, err, func() { s.describeUser(me.User) })
		}),
		s.addUserCommand(),
		s.setUserCommand(),
		s.changeUserCommand("disable", "Stop a user's keys, tasks and votes from counting", func() auth.UserChange { return auth.UserChange{Disabled: new(true)} }),
		s.changeUserCommand("enable", "Undo disable", func() auth.UserChange { return auth.UserChange{Disabled: new(false)} }),
		s.onUser("keys USER", "List a user's keys", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
			keys, err := client.List[core.Key](ctx, api, client.Path("/api/admin/users/%s/keys", args[0]), 0)
			return table(s, keys, err, "KEY\tCREATED\tONLY ROLES\tONLY NAMESPACES\tONLY TOOLS", func(k core.Key) []any {
				return []any{k.Name, k.CreatedAt, k.Scope.Roles, k.Scope.Namespaces, k.Scope.Tools}
			})
		}),
		s.addKeyCommand(),
		s.onUser("rotate USER [KEY]", "Replace the secret of a user's key", cobra.RangeArgs(1, 2), s.rotateKey),
		s.onUser("revoke USER KEY", "Revoke a key, and with it the rights of its open tasks", cobra.ExactArgs(2), func(ctx context.Context, api client.Client, args []string) error {
			key, err := client.Call[core.Key](ctx, api, http.MethodDelete, client.Path("/api/admin/users/%s/keys/%s", args...), nil)
			return s.show(key, err, func() { s.say("The key is revoked.") })
		}),
	)
}

func (s *session) onUser(use, short string, args cobra.PositionalArgs, run func(context.Context, client.Client, []string) error) *cobra.Command {
	return completing(s, s.remote(use, short, args, run), "/api/admin/users", func(user core.User) string { return user.ID })
}

func (s *session) describeUser(user core.User) {
	state := ""
	if user.Disabled {
		state = " (disabled)"
	}
	s.say("%s%s has the roles [%s] in %s.", user.ID, state, cell(user.Roles), cell(user.Namespaces))
}

func (s *session) showKey(reply any, err error, secret string) error {
	return s.show(reply, err, func() {
		s.note("The key, shown only this once:")
		s.say("%s", secret)
	})
}

// reach is the flags --role and --namespace. One that was not given is nil.
type reach struct{ roles, paths []string }

func (r *reach) flags(cmd *cobra.Command, roles, namespaces string) *cobra.Command {
	cmd.Flags().StringSliceVar(&r.roles, "role", nil, roles)
	cmd.Flags().StringSliceVar(&r.paths, "namespace", nil, namespaces)
	return cmd
}

func (r *reach) namespaces() (namespaces []core.Namespace) {
	if r.paths != nil {
		namespaces = []core.Namespace{}
	}
	for _, path := range r.paths {
		namespaces = append(namespaces, core.Namespace(path))
	}
	return namespaces
}

func (s *session) addUserCommand() *cobra.Command {
	var given reach
	cmd := given.flags(s.remote("add USER", "Create a user, and print their key", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		user, err := client.Post[auth.Enrolled](ctx, api, "/api/admin/users", auth.NewUser{ID: args[0], Roles: given.roles, Namespaces: given.namespaces()})
		return s.showKey(user, err, user.Key)
	}), "their `roles`", "their `namespaces`, or '*' for all; tasks run in the first by default")
	_ = cmd.MarkFlagRequired("namespace")
	return cmd
}

func (s *session) setUserCommand() *cobra.Command {
	var given reach
	cmd := given.flags(s.changeUserCommand("set", "Replace a user's roles or namespaces", func() auth.UserChange {
		return auth.UserChange{Roles: given.roles, Namespaces: given.namespaces()}
	}), "all their `roles`; '' for none", "all their `namespaces`")
	cmd.MarkFlagsOneRequired("role", "namespace")
	return cmd
}

func (s *session) changeUserCommand(verb, short string, change func() auth.UserChange) *cobra.Command {
	return s.onUser(verb+" USER", short, cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		user, err := client.Call[core.User](ctx, api, http.MethodPatch, client.Path("/api/admin/users/%s", args[0]), change())
		return s.show(user, err, func() { s.describeUser(user) })
	})
}

func (s *session) addKeyCommand() *cobra.Command {
	var given reach
	var tools []string
	cmd := given.flags(s.onUser("add-key USER KEY", "Give a user another key, which may hold less than they do", cobra.ExactArgs(2),
		func(ctx context.Context, api client.Client, args []string) error {
			wanted := auth.NewKey{Name: args[1], Scope: core.Scope{Roles: given.roles, Namespaces: given.namespaces(), Tools: tools}}
			key, err := client.Post[auth.Issued](ctx, api, client.Path("/api/admin/users/%s/keys", args[0]), wanted)
			return s.showKey(key, err, key.Secret)
		}), "only these `roles`", "only these `namespaces`")
	cmd.Flags().StringSliceVar(&tools, "tool", nil, "only these `tools`, such as 'ledger.get_*'")
	return cmd
}

func (s *session) rotateKey(ctx context.Context, api client.Client, args []string) error {
	var before core.Principal
	if kept := app.KeptKey(s.dataDir, args[0]); kept != "" && s.isLocal(api) {
		before, _ = client.Get[core.Principal](ctx, client.Client{URL: api.URL, Key: kept}, "/api/me")
	}
	key, err := client.Post[auth.Issued](ctx, api, client.Path("/api/admin/users/%s/keys/%s/rotate", append(args, "default")[:2]...), nil)
	if err := s.showKey(key, err, key.Secret); err != nil || key.ID != before.KeyID {
		return err
	}
	// Or else the commands that rely on the data folder's copy would be locked out.
	return app.KeepKey(s.dataDir, args[0], key.Secret)
}
