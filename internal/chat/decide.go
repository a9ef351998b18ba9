package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// answer takes the message as the answer to a task's question, if it comes straight after one.
func (e *Exchange) answer(ctx context.Context) (taken bool, err error) {
	id := cmp.Or(e.turn.Shown, e.said.Conversation.Offered)
	if id == "" || e.said.Conversation.ID == "" || !e.follows(id) {
		return false, nil
	}
	question, err := e.store.RequestHead(ctx, id)
	if err != nil || question.Kind != core.KindInput || question.Status != core.RequestOpen || question.Requester != e.caller.ID || question.Namespace != e.said.Namespace {
		return false, err
	}
	ballot := tasks.Ballot{Decision: core.DecisionAnswer}
	ballot.Answer, _ = core.Encode(strings.TrimSpace(e.turn.Message))
	switch read, isWord := readWord(e.turn.Message); {
	case isWord && read.code != "":
		return false, nil
	case isWord && read.decision == core.DecisionReject && !read.casual:
		ballot = tasks.Ballot{Decision: core.DecisionReject}
	}
	if err = e.decide(ctx, question, ballot); core.CodeOf(err) == core.CodeInvalid {
		e.preface, e.objection, err = sayMisfit, err.Error(), nil
	}
	return true, err
}

// consent takes the message as the user's decision on a preview, if it is one.
func (e *Exchange) consent(ctx context.Context) (taken bool, err error) {
	conversation := e.said.Conversation
	read, isWord := readWord(e.turn.Message)
	if !isWord || conversation.ID == "" {
		return false, nil
	}
	previews, err := e.store.Previews(ctx, conversation.ID)
	if err != nil {
		return false, err
	}
	again, err := e.mayBeAgain(ctx)
	if err != nil {
		return false, err
	}
	var waiting *core.Request
	for _, request := range slices.Backward(previews) {
		if read.code == codeOf(request.ID) || read.code == "" && !again && e.follows(request.ID) {
			return true, e.decide(ctx, request, tasks.Ballot{Decision: read.decision})
		}
		if waiting == nil && request.Status == core.RequestOpen {
			waiting = &request
		}
	}
	switch {
	case waiting == nil:
		return false, nil
	case read.code != "":
		return true, e.decline(ctx, waiting.TaskID, sayUnknownCode)
	case read.casual:
		// Unless the preview is the last thing there, this answers something else.
		last, err := e.store.Entries(ctx, conversation.ID, conversation.Length+1, 1)
		if err != nil || len(last) == 0 || last[0].RequestID != waiting.ID {
			return false, err
		}
	}
	return true, e.decline(ctx, waiting.TaskID, sayNeedsCode)
}

// mayBeAgain reports whether the message could be the user's last decision sent once more, by a client that regenerates.
func (e *Exchange) mayBeAgain(ctx context.Context) (bool, error) {
	if e.turn.Client == nil || e.exact() {
		return false, nil
	}
	const lookBack = 100
	entries, err := e.store.Entries(ctx, e.said.Conversation.ID, e.said.Conversation.Length+1, lookBack)
	for _, entry := range slices.Backward(entries) {
		if entry.Role() == core.FromUser {
			return entry.Kind == core.EntryReply, err
		}
	}
	return true, err
}

// follows reports whether the message comes straight after the reply that showed a request. If
// the client has a transcript of its own, that must end with the same reply.
func (e *Exchange) follows(requestID string) bool {
	earlier := e.earlier()
	if len(earlier) == 0 {
		return cmp.Or(e.turn.Shown, e.said.Conversation.Offered) == requestID
	}
	last := earlier[len(earlier)-1]
	return e.said.Conversation.Offered == requestID && last.Role == core.FromAssistant && strings.Contains(last.Text, requestID)
}

func (e *Exchange) decide(ctx context.Context, request core.Request, ballot tasks.Ballot) (err error) {
	if request.Status != core.RequestOpen {
		return e.decline(ctx, request.TaskID, sayClosed)
	}
	if e.task, err = e.store.Task(ctx, e.caller.User, request.TaskID); err != nil {
		return err
	}
	// The message goes first, so that it stands before the outcome.
	if err := e.sayReply(ctx, request); err != nil {
		return err
	}
	ballot.Digest = request.Digest
	if _, err = e.tasks.Decide(ctx, e.caller, request.ID, ballot); core.CodeOf(err) == core.CodeConflict {
		e.preface, err = sayClosed, nil
	}
	return err
}

func (e *Exchange) sayReply(ctx context.Context, request core.Request) error {
	e.said.Entry = core.Entry{Kind: core.EntryReply, Content: e.turn.Message, TaskID: request.TaskID, RequestID: request.ID}
	if e.said.Client = nil; !e.exact() {
		// One bare "confirm" looks like the next.
		e.said.Digest = ""
	}
	return e.store.Write(ctx, func(tx *store.Tx) error { return tx.Say(ctx, e.said) })
}

// decline does nothing with the message. Its reply says why, and where a task stands.
func (e *Exchange) decline(ctx context.Context, taskID, why string) (err error) {
	e.preface = why
	if e.task, err = e.store.Task(ctx, e.caller.User, taskID); err != nil {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		tx.NewTurn(&e.said.Conversation)
		return nil
	})
}
