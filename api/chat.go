package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/chat"
	"countersign/internal/core"
)

// ChatMessage is one turn of a conversation.
type ChatMessage struct {
	Message   string         `json:"message"`
	SessionID *string        `json:"session_id" required:"false" doc:"By default, default."`
	Namespace core.Namespace `json:"namespace,omitempty" doc:"By default, the caller's first."`
	Shown     string         `json:"shown,omitempty" maxLength:"128" doc:"For a client that follows tasks by itself: the id of the request that is the last thing before the user."`
}

// InNamespace is the query of what a user keeps apart in each namespace.
type InNamespace struct {
	Namespace core.Namespace `query:"namespace" doc:"By default, the caller's first."`
}

type idInNamespace struct {
	ByID
	InNamespace
}

func (s *server) chatRoutes() {
	route(s, operation(http.MethodPost, "/api/chat", "chat", "Send a message; the reply comes when its task ends or waits for someone"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Wait string `query:"wait" maxLength:"32" default:"10m" doc:"Reply after this long at the latest. With 0s, follow the task's events instead."`
			Key  string `header:"Idempotency-Key" maxLength:"255" doc:"The same message with the same key is acted on once."`
			Body ChatMessage
		}) (chat.Reply, error) {
			wait, err := Waiting{in.Wait}.duration()
			if err != nil {
				return chat.Reply{}, err
			}
			session := cmp.Or(*cmp.Or(in.Body.SessionID, new("")), chat.DefaultSession)
			exchange, err := s.Chat.Begin(ctx, caller, chat.Turn{Message: in.Body.Message, Namespace: in.Body.Namespace, Session: session, Key: in.Key, Shown: in.Body.Shown})
			if err != nil {
				return chat.Reply{}, err
			}
			return exchange.Await(ctx, wait, nil)
		})

	route(s, operation(http.MethodGet, "/api/sessions", "listSessions", "List your conversations, the latest first"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			InNamespace
		}) (chat.Sessions, error) {
			return s.Chat.List(ctx, caller, in.Namespace, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/sessions/{id}", "getSession", "Get the latest messages of one of your conversations"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			InNamespace
			Paged
		}) (chat.Session, error) {
			return s.Chat.Get(ctx, caller, in.Namespace, in.ID, in.paging())
		})

	route(s, operation(http.MethodDelete, "/api/sessions/{id}", "deleteSession", "Delete one of your conversations; its tasks stay"),
		func(ctx context.Context, caller core.Principal, in *idInNamespace) (chat.Deletion, error) {
			return s.Chat.Delete(ctx, caller, in.Namespace, in.ID)
		})
}
