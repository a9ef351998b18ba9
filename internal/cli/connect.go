package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/app"
	"countersign/internal/auth"
	"countersign/internal/client"
	"countersign/internal/config"
	"countersign/internal/core"
)

// connect finds the service and the key. A key from the data folder goes only to the service that runs on it.
func (s *session) connect() (client.Client, error) {
	local := app.RunningURL(s.dataDir)
	api := client.Client{URL: strings.TrimSuffix(cmp.Or(s.url, os.Getenv("COUNTERSIGN_URL"), local), "/"), Key: strings.TrimSpace(os.Getenv("COUNTERSIGN_KEY"))}
	if address, err := url.Parse(api.URL); api.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		return api, usage("the service's address must be a URL such as http://127.0.0.1:%d", config.Default().Port)
	}
	if api.Key != "" && s.as == "" {
		api.URL = cmp.Or(api.URL, fmt.Sprintf("http://127.0.0.1:%d", config.Default().Port))
		return api, nil
	}
	user := cmp.Or(s.as, auth.AdminID)
	switch api.Key = app.KeptKey(s.dataDir, user); {
	case api.URL == "":
		return api, core.Errorf(core.CodeUnavailable, "no service runs on the data folder %s: start one with `countersign serve`, or set COUNTERSIGN_URL and COUNTERSIGN_KEY", s.dataDir)
	case api.URL != local:
		return api, core.Errorf(core.CodeUnauthenticated, "set COUNTERSIGN_KEY to your key for %s", api.URL)
	case api.Key == "":
		return api, core.Errorf(core.CodeUnauthenticated, "%s cannot be read: set COUNTERSIGN_KEY to your key", app.KeyFile(s.dataDir, user))
	}
	return api, nil
}

// isLocal reports whether api is the service that runs on the data folder.
func (s *session) isLocal(api client.Client) bool {
	return api.URL == app.RunningURL(s.dataDir)
}

// remote is a command that calls the API.
func (s *session) remote(use, short string, args cobra.PositionalArgs, run func(ctx context.Context, api client.Client, args []string) error) *cobra.Command {
	return command(use, short, args, func(ctx context.Context, args []string) error {
		if slices.Contains(args, "") {
			return usage("an argument is empty, as when a shell variable is not set")
		}
		api, err := s.connect()
		if err != nil {
			return err
		}
		return run(ctx, api, args)
	})
}

// completing offers the names in a list for a command's first argument.
func completing[Item any](s *session, cmd *cobra.Command, path string, name func(Item) string) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if api, err := s.connect(); err == nil && len(args) == 0 {
			items, _ := client.List[Item](cmd.Context(), api, path, 1000)
			for _, item := range items {
				names = append(names, name(item))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}
