package chat

import (
	"context"
	"errors"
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
	// preface is the phrase that says why the turn had no effect, if it had none. objection may add to it.
	preface, objection string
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
	for _, take := range []func(context.Context) (bool, error){e.answer, e.consent} {
		if taken, err := take(ctx); err != nil || taken {
			return err
		}
	}
	var err error
	e.task, err = e.tasks.Submit(ctx, e.caller, tasks.Submission{Input: e.turn.Message, Namespace: e.said.Namespace, SessionID: e.said.Name, Said: e.said}, "")
	return err
}
