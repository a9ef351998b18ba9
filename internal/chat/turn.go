package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// Turn is one message from a user.
type Turn struct {
	Message   string
	Namespace core.Namespace
	// Session may be empty only for a client that keeps its own transcript.
	Session string
	// Key, if set, makes the same message with the same key one turn, however often it is sent.
	Key string
	// Shown is the request that the client has just put before the user, if it follows tasks by itself.
	Shown string
	// Client is set for a client that keeps its own transcript, and so can regenerate a reply.
	Client *core.ClientContext
}

// Exchange is a turn that has been taken in, and whose reply is still to come.
type Exchange struct {
	*Service
	caller core.Principal
	turn   Turn
	said   *store.Utterance
	// task is as it stood before the turn had any effect on it.
	task core.Task
	// preface is the phrase that says why the turn had no effect, if it had none.
	preface string
}

// Session names the conversation that the turn belongs to.
func (e *Exchange) Session() string { return e.said.Name }

// Begin acts on a message: it starts a task, or decides a request of one.
func (s *Service) Begin(ctx context.Context, caller core.Principal, turn Turn) (*Exchange, error) {
	namespace, err := caller.Enter(turn.Namespace)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(turn.Message) == "":
		return nil, core.Errorf(core.CodeInvalid, "the message is empty")
	case turn.Session != "" && core.CheckSessionID(turn.Session) != nil:
		return nil, core.CheckSessionID(turn.Session)
	}
	for {
		said := &store.Utterance{Session: store.Session{User: caller.ID, Namespace: namespace, Name: turn.Session}}
		exchange := &Exchange{Service: s, caller: caller, turn: turn, said: said}
		if err := exchange.begin(ctx); !errors.Is(err, store.ErrOvertaken) {
			return exchange, err
		}
	}
}

func (e *Exchange) begin(ctx context.Context) error {
	if again, err := e.sentBefore(ctx); err != nil || again {
		return err
	}
	if err := e.place(ctx); err != nil {
		return err
	}
	if replied, err := e.reply(ctx); err != nil || replied {
		return err
	}
	var err error
	e.task, err = e.tasks.Submit(ctx, e.caller, tasks.Submission{Input: e.turn.Message, Namespace: e.said.Namespace, SessionID: e.said.Name, Said: e.said}, "")
	return err
}

// reply takes the message as the user's answer to a request, if it is one.
func (e *Exchange) reply(ctx context.Context) (replied bool, err error) {
	conversation := e.said.Conversation
	read, isWord := readWord(e.turn.Message)
	if !isWord || conversation.ID == "" {
		return false, nil
	}
	previews, err := e.store.Previews(ctx, conversation.ID)
	if err != nil {
		return false, err
	}
	var waiting *core.Request
	for _, request := range slices.Backward(previews) {
		if read.code == codeOf(request.ID) || read.code == "" && e.follows(request.ID) {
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
