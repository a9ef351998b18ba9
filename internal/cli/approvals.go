package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

func verbOf(decision core.Decision) string { return strings.ReplaceAll(string(decision), "_", "-") }

// waysToDecide lists a command for each answer that a request takes.
func (s *session) waysToDecide(request core.Request) (lines string) {
	for _, decision := range request.Kind.Decisions()[:2] {
		if lines += "\n  " + s.hint("approvals", verbOf(decision), request.ID); decision == core.DecisionAnswer {
			lines += " -m ANSWER"
		}
	}
	return lines
}

func (s *session) approvalsCommand() *cobra.Command {
	var taskID string
	list := s.remote("list", "List the open requests that you may decide", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		requests, err := client.List[core.Request](ctx, api, client.Query("/api/approvals", "task_id", taskID), 0)
		err = table(s, requests, err, "REQUEST\tKIND\tFROM\tVOTES\tWHAT", func(r core.Request) []any {
			_, what, _ := strings.Cut(r.Summary, "\n")
			return []any{r.ID, r.Kind, r.Requester, fmt.Sprintf("%d/%d", len(r.Votes), r.Quorum), firstLine(what)}
		})
		if len(requests) > 0 && !s.json {
			s.note("\nTo read and decide the first:\n  %s%s", s.hint("approvals", "show", requests[0].ID), s.waysToDecide(requests[0]))
		}
		return err
	})
	list.Flags().StringVar(&taskID, "task", "", "only those of this task")
	return family("approvals", "Confirm, approve, reject and reconcile", list,
		s.onRequest("show REQUEST", "Show a request with all its calls", s.showRequest),
		s.decisionCommand(core.DecisionApprove, "Confirm or approve a request"),
		s.decisionCommand(core.DecisionReject, "Reject a request, which ends its task"),
		s.decisionCommand(core.DecisionRevise, "Send a request back with a comment or edited arguments"),
		s.decisionCommand(core.DecisionAnswer, "Answer a task's question, given with -m"),
		s.decisionCommand(core.DecisionApplied, "Say that a call with an unknown outcome did happen"),
		s.decisionCommand(core.DecisionNotApplied, "Say that a call with an unknown outcome did not happen, which sends it again"),
		s.tokenCommand(),
	)
}

func (s *session) onRequest(use, short string, run func(context.Context, client.Client, core.Request) error) *cobra.Command {
	return completing(s, s.remote(use, short, cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		request, err := client.Get[core.Request](ctx, api, client.Path("/api/approvals/%s", args[0]))
		if err != nil {
			return err
		}
		return run(ctx, api, request)
	}), "/api/approvals", func(request core.Request) string { return request.ID })
}

func (s *session) showRequest(_ context.Context, _ client.Client, request core.Request) error {
	return s.show(request, nil, func() {
		s.say("%s\n", request.Summary)
		for _, line := range request.Calls {
			s.say("%s", core.Printable(strings.Join(append([]string{line.ID, line.Tool, string(line.Args), string(line.Show)}, line.Warnings...), "  ")))
		}
		for _, left := range request.LeftOut {
			for _, item := range left.Items {
				s.say("left out of %s  %s", left.Step, core.Printable(item))
			}
		}
		s.say("\nTask %s\nFor %s; %s", request.TaskID, request.Deciders(), request.Status)
		if request.Status == core.RequestOpen && request.ExpiresAt != nil {
			s.say("Expires %s", cell(*request.ExpiresAt))
		}
		for _, vote := range request.Votes {
			s.say("%s  %s: %s %s", cell(vote.At), vote.Voter, vote.Decision, core.Printable(vote.Comment))
		}
	})
}

func (s *session) decisionCommand(decision core.Decision, short string) *cobra.Command {
	ballot, sure := tasks.Ballot{Decision: decision}, false
	var call string
	var changes []string
	cmd := s.onRequest(verbOf(decision)+" REQUEST", short, func(ctx context.Context, api client.Client, request core.Request) (err error) {
		if ballot.Edits, err = s.readEdits(ctx, api, request, call, changes); err != nil {
			return err
		}
		if s.interactive && !sure && request.Status == core.RequestOpen {
			s.note("%s\n", request.Summary)
			if yes, err := s.agrees(ctx, fmt.Sprintf("Answer %s?", decision)); err != nil || !yes {
				s.note("Nothing was decided.")
				return exitCode(exitFailed)
			}
		}
		decided, err := vote(ctx, api, request, ballot)
		return s.show(decided, err, func() {
			if decided.Status == core.RequestOpen {
				s.say("Your vote is recorded. The request has %d of %d.", len(decided.Votes), decided.Quorum)
			} else {
				s.say("The request is %s.", decided.Status)
			}
		})
	})
	cmd.Flags().StringVarP(&ballot.Comment, "comment", "m", "", "a note for the requester and the audit log")
	cmd.Flags().BoolVarP(&sure, "yes", "y", false, "do not ask on a terminal")
	if decision == core.DecisionApprove {
		cmd.Flags().StringSliceVar(&ballot.Skip, "skip", nil, "strike out these `calls`, by the ids that `approvals show` gives")
	}
	if decision == core.DecisionRevise {
		cmd.Flags().StringVar(&call, "call", "", "the `id` of the call to edit, if the request has several")
		cmd.Flags().StringArrayVar(&changes, "set", nil, "change an argument, as `KEY=VALUE`")
	}
	return cmd
}

func (s *session) readEdits(ctx context.Context, api client.Client, request core.Request, call string, changes []string) (map[string]json.RawMessage, error) {
	if changes == nil {
		return nil, nil
	}
	at := slices.IndexFunc(request.Calls, func(line core.Line) bool { return line.ID == call || call == "" && len(request.Calls) == 1 })
	if at < 0 {
		return nil, usage("name one of the request's calls with --call; `approvals show` gives their ids")
	}
	line := request.Calls[at]
	// An approver may not hold the tool. Then an argument that was text stays text.
	schemas := argumentSchemas(ctx, api, line.Tool)
	if schemas == nil {
		texts := map[string]any{}
		for name, value := range core.DecodeObject(line.Args) {
			if _, isText := value.(string); isText {
				texts[name] = map[string]string{"type": "string"}
			}
		}
		schemas, _ = core.Encode(texts)
	}
	args, err := s.readParams(changes, schemas)
	return map[string]json.RawMessage{line.ID: args}, err
}

func vote(ctx context.Context, api client.Client, request core.Request, ballot tasks.Ballot) (core.Request, error) {
	ballot.Digest = request.Digest
	return client.Post[core.Request](ctx, api, client.Path("/api/approvals/%s/decision", request.ID), ballot)
}
