package cli

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"github.com/spf13/cobra"

	"countersign/examples"
)

func (s *session) exampleCommand() *cobra.Command {
	var dir, listen string
	names := slices.Sorted(maps.Keys(examples.Servers))
	cmd := command("example "+strings.Join(names, "|"), "Run an example MCP server, on stdio or over HTTP",
		cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs), func(ctx context.Context, args []string) error {
			if dir == "" {
				dir = args[0]
			}
			tools, state, err := examples.Servers[args[0]](dir)
			if err != nil {
				return err
			}
			defer state.Close()
			if listen == "" {
				return server.NewStdioServer(tools).Listen(ctx, os.Stdin, os.Stdout)
			}
			return s.serveExample(ctx, tools, listen)
		})
	cmd.ValidArgs = names
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` of its state (default: the server's name)")
	cmd.Flags().StringVar(&listen, "listen", "", "serve streamable HTTP on this `address`, such as 127.0.0.1:8000, with no authentication")
	return cmd
}

func (s *session) serveExample(ctx context.Context, tools *server.MCPServer, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	s.say("http://%s/mcp", listener.Addr())
	web := &http.Server{Handler: server.NewStreamableHTTPServer(tools), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { web.Close() })
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
