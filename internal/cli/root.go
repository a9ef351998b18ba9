// Package cli is the command line. Apart from the commands that start or set up a service,
// it is a client of the REST API.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"countersign/internal/core"
	"countersign/internal/embedded"
	"countersign/internal/lists"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitOpen        = 4
	exitUnreachable = 5
	exitInterrupted = 130
)

const about = `Countersign runs AI agents on work where a mistake costs money.

Clients read COUNTERSIGN_URL and COUNTERSIGN_KEY. Without them, they use the service
that runs on the data folder, with a key kept there.

Exit codes: 0 done; 1 failed; 2 bad usage or input; 3 denied, rejected, expired or
cancelled; 4 the task is still open; 5 the service cannot be reached.`

// session is one run of the command line.
type session struct {
	*terminal
	startTemporal embedded.StartTemporal

	url, dataDir, as string
	configPath       string
	json             bool
	list             lists.Options
}

// exitCode ends a command that has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Run runs a command and returns the process's exit code.
func Run(args []string, startTemporal embedded.StartTemporal) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	s := &session{terminal: newTerminal(), startTemporal: startTemporal}
	root, parsed := s.root(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	if len(args) > 0 && args[0] == "--service" {
		args = append([]string{"serve"}, args[1:]...)
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	s.note("countersign: %v", err)
	if !parsed {
		s.note("See `%s --help`.", command.CommandPath())
		return exitUsage
	}
	return exitFor(core.CodeOf(err))
}

func exitFor(code core.Code) int {
	switch code {
	case core.CodeInvalid, core.CodeInvalidPlan, core.CodeTooLarge:
		return exitUsage
	case core.CodeUnauthenticated, core.CodeForbidden:
		return exitRefused
	case core.CodeUnavailable:
		return exitUnreachable
	}
	return exitFailed
}

func usage(format string, args ...any) error { return core.Errorf(core.CodeInvalid, format, args...) }

func (s *session) root() *cobra.Command {
	root := &cobra.Command{Use: "countersign", Long: about, SilenceErrors: true, SilenceUsage: true}
	if build, known := debug.ReadBuildInfo(); known {
		root.Version = build.Main.Version
	}
	flags := root.PersistentFlags()
	flags.StringVar(&s.dataDir, "data", defaultData, "the data `folder`")
	flags.StringVar(&s.url, "url", "", "the service's address, in place of COUNTERSIGN_URL")
	flags.StringVar(&s.as, "as", "", "act as this `user`, whose key is in the data folder")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Run the service:",
		s.serveCommand(),
		s.demoCommand(),
		s.initCommand(),
		s.doctorCommand(),
		s.backupCommand(),
		s.restoreCommand(),
		s.exampleCommand(),
	)
	group("Do work:",
		s.runCommand(),
		s.chatCommand(),
		s.memoryCommand(),
		s.tasksCommand(),
		s.approvalsCommand(),
		s.skillsCommand(),
		s.schedulesCommand(),
		s.toolsCommand(),
	)
	group("Administer:",
		s.usersCommand(),
		s.auditCommand(),
		s.killSwitchCommand(),
		s.quotaCommand(),
		s.reloadCommand(),
		s.processesCommand(),
		s.notificationsCommand(),
	)
	return root
}

// action is the body of a command.
type action func(ctx context.Context, args []string) error

func command(use, short string, args cobra.PositionalArgs, run action) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) }}
}

// family returns a command with subcommands. Alone, it does what the first of them does.
func family(use, short string, members ...*cobra.Command) *cobra.Command {
	head := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: members[0].RunE}
	head.Flags().AddFlagSet(members[0].Flags())
	head.AddCommand(members...)
	return head
}

// verdict fails a command whose check, which it has already shown, did not pass.
func verdict(ok bool, err error) error {
	if err == nil && !ok {
		return exitCode(exitFailed)
	}
	return err
}
