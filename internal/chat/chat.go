// Package chat holds conversations. A message becomes a task, or answers a request of one; that
// second reading is made from the user's own words, and never by a model.
package chat

import (
	"context"
	"errors"
	"strconv"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// DefaultSession is the conversation of a message that names none.
const DefaultSession = "default"

// Service holds each user's conversations.
type Service struct {
	store *store.Store
	tasks *tasks.Service
	// publicURL is what links start with.
	publicURL string
}

// New returns a Service.
func New(db *store.Store, service *tasks.Service, publicURL string) *Service {
	return &Service{store: db, tasks: service, publicURL: publicURL}
}

// Sessions is a page of conversations.
type Sessions struct {
	Sessions []core.Conversation `json:"sessions"`
	Next     *string             `json:"next" doc:"The cursor of the next page, or null on the last."`
}

// List returns the caller's conversations in a namespace, the one that they last wrote in first.
func (s *Service) List(ctx context.Context, caller core.Principal, namespace core.Namespace, paging store.Paging) (Sessions, error) {
	namespace, err := caller.Enter(namespace)
	if err != nil {
		return Sessions{}, err
	}
	page, err := s.store.Conversations(ctx, caller.ID, namespace, paging)
	return Sessions{page.Items, page.Next}, err
}

// Session is the end of a conversation.
type Session struct {
	Name      string           `json:"session_id"`
	Namespace core.Namespace   `json:"namespace"`
	Messages  []SessionMessage `json:"messages" doc:"Oldest first."`
	Next      *string          `json:"next" doc:"The cursor of the messages before these, or null if there are none."`
}

// SessionMessage is a message as its user reads it.
type SessionMessage struct {
	N         int       `json:"n"`
	Role      string    `json:"role" enum:"user,assistant"`
	Kind      string    `json:"kind" doc:"From the user, request or reply. Otherwise the kind of a request that opened, or the status with which a task ended."`
	Content   string    `json:"content" doc:"The user's own text, or Markdown."`
	Time      time.Time `json:"time"`
	TaskID    string    `json:"task_id"`
	RequestID string    `json:"request_id,omitempty"`
}

// Get returns the latest messages of one of the caller's conversations.
func (s *Service) Get(ctx context.Context, caller core.Principal, namespace core.Namespace, name string, paging store.Paging) (Session, error) {
	namespace, err := caller.Enter(namespace)
	if err != nil {
		return Session{}, err
	}
	conversation, err := s.store.Conversation(ctx, store.Session{User: caller.ID, Namespace: namespace, Name: name})
	if err != nil {
		return Session{}, orNoSession(err, name)
	}
	before, err := paging.Number(int64(conversation.Length+1), 32)
	if err != nil {
		return Session{}, err
	}
	entries, err := s.store.Entries(ctx, conversation.ID, int(before), paging.Limit)
	session, voice := Session{Name: name, Namespace: namespace, Messages: []SessionMessage{}}, s.voice(conversation)
	for _, entry := range entries {
		content := entry.Content
		if entry.Role() == core.FromAssistant {
			content = new(markupBlocker).pass(voice.tell(entry))
		}
		session.Messages = append(session.Messages, SessionMessage{entry.N, entry.Role(), entry.Kind, content, entry.At, entry.TaskID, entry.RequestID})
	}
	if len(entries) > 0 && entries[0].N > 1 {
		session.Next = new(strconv.Itoa(entries[0].N))
	}
	return session, err
}

// Deletion tells that a conversation is gone.
type Deletion struct {
	Deleted int    `json:"deleted" doc:"How many messages it had."`
	Name    string `json:"session_id"`
}

// Delete removes one of the caller's conversations. Its tasks go on, and keep their own records.
func (s *Service) Delete(ctx context.Context, caller core.Principal, namespace core.Namespace, name string) (Deletion, error) {
	deletion := Deletion{Name: name}
	namespace, err := caller.Enter(namespace)
	if err != nil {
		return deletion, err
	}
	err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
		deletion.Deleted, err = tx.DeleteConversation(ctx, store.Session{User: caller.ID, Namespace: namespace, Name: name})
		return err
	})
	return deletion, orNoSession(err, name)
}

func orNoSession(err error, name string) error {
	if errors.Is(err, store.ErrMissing) {
		return core.Errorf(core.CodeNotFound, "you have no conversation %.128q", name)
	}
	return err
}
