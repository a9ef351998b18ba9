package cli

import (
	"context"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

// An attendant deals with an open request, and says whether to go on following.
type attendant func(ctx context.Context, request core.Request) (goOn bool, err error)

// attend asks the person at the terminal if the request is theirs to decide, and otherwise says whose it is.
func (s *session) attend(api client.Client, wait bool) attendant {
	return func(ctx context.Context, request core.Request) (bool, error) {
		me, err := client.Get[core.Principal](ctx, api, "/api/me")
		if err != nil {
			return false, err
		}
		mine := request.Admits(me.User, request.Requester)
		if s.interactive && mine {
			return true, s.putToPerson(ctx, api, request)
		}
		decider := *s
		if !mine {
			decider.as = ""
		}
		s.note("Waiting for %s:%s", request.Deciders(), decider.waysToDecide(request))
		return s.interactive || wait, nil
	}
}

// putToPerson asks on the terminal about a request that has just been shown.
func (s *session) putToPerson(ctx context.Context, api client.Client, request core.Request) error {
	if request.Kind == core.KindInput {
		return s.takeAnswer(ctx, api, request)
	}
	question := map[core.Kind]string{core.KindConfirm: "Go ahead?", core.KindApprove: "Approve?", core.KindReconcile: "Did it happen?"}[request.Kind]
	yes, err := s.agrees(ctx, question)
	if err != nil {
		return err
	}
	ballot := tasks.Ballot{Decision: request.Kind.Decisions()[1]}
	if yes {
		ballot.Decision = request.Kind.Decisions()[0]
	}
	if _, err = vote(ctx, api, request, ballot); core.CodeOf(err) == core.CodeConflict {
		s.note("%v", err) // It was decided elsewhere while the question stood.
		return nil
	}
	return err
}

// takeAnswer asks until it has an answer that fits.
func (s *session) takeAnswer(ctx context.Context, api client.Client, request core.Request) error {
	for {
		typed, err := s.ask(ctx, "Your answer:")
		if err != nil {
			return err
		}
		_, err = vote(ctx, api, request, tasks.Ballot{Decision: core.DecisionAnswer, Comment: typed})
		code := core.CodeOf(err)
		if code != core.CodeInvalid && code != core.CodeConflict {
			return err
		}
		if s.note("%v", err); code == core.CodeConflict {
			return nil
		}
	}
}
