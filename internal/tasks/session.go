package tasks

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
)

// maxShownParams is how much of a skill's or plan's params its conversation shows.
const maxShownParams = 1000

// utterance returns the message that a task adds to its conversation, or nil if it has none.
// It notes in the task whether anything came before it.
func (s *Service) utterance(ctx context.Context, submission Submission, task *core.Task) (*store.Utterance, error) {
	if submission.SessionID == "" {
		return nil, nil
	}
	if err := core.CheckSessionID(submission.SessionID); err != nil {
		return nil, err
	}
	said := cmp.Or(submission.Said, &store.Utterance{})
	said.Session = store.Session{User: task.Requester, Namespace: task.Namespace, Name: submission.SessionID}
	said.Entry = core.Entry{Kind: core.EntryRequest, TaskID: task.ID, Content: submission.Input}
	if strings.TrimSpace(said.Content) == "" {
		said.Content = strings.TrimSpace("Run " + cmp.Or(submission.Skill, "a plan") + " " + core.Shorten(string(submission.Params), maxShownParams))
	}
	if submission.Said == nil {
		var err error
		if said.Conversation, err = s.store.Conversation(ctx, said.Session); err != nil && !errors.Is(err, store.ErrMissing) {
			return nil, err
		}
	}
	task.Progress.Follows = said.Conversation.ID != "" || said.Client != nil
	return said, nil
}

// join stores a task's message in the transaction that stores the task.
func join(ctx context.Context, tx *store.Tx, said *store.Utterance, task *core.Task) error {
	if said == nil {
		return nil
	}
	err := tx.Say(ctx, said)
	task.Progress.Conversation, task.Progress.Place = said.Conversation.ID, said.Conversation.Length
	task.Progress.Follows = task.Progress.Follows || task.Progress.Place > 1
	return err
}
