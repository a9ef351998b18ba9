package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const (
	conversationColumns = `c.id, c.name, c.namespace, c.summary, c.created_at, c.updated_at, c.length, c.turn, c.offered, c.chinese`
	entryColumns        = `n, kind, content, awaits, task_id, request_id, at`
	maxSummary          = 120
)

// Session names a conversation.
type Session struct {
	User      string
	Namespace core.Namespace
	Name      string
}

// Conversation returns a conversation, or ErrMissing.
func (r Reader) Conversation(ctx context.Context, session Session) (core.Conversation, error) {
	return one(ctx, r, pgx.RowToStructByPos[core.Conversation], `SELECT `+conversationColumns+` FROM conversations c
		WHERE user_id = $1 AND namespace = $2 AND name = $3`, session.User, session.Namespace, session.Name)
}

// Conversations lists a user's conversations in a namespace, the one that they last wrote in first.
func (r Reader) Conversations(ctx context.Context, user string, namespace core.Namespace, paging Paging) (core.Page[core.Conversation], error) {
	found, err := many(ctx, r, pgx.RowToStructByPos[core.Conversation], `SELECT `+conversationColumns+` FROM conversations c
		WHERE user_id = $1 AND namespace = $2 AND turn < $3 ORDER BY turn DESC LIMIT $4`, user, namespace, paging.before(), paging.Limit+1)
	return page(found, paging, func(c core.Conversation) string { return c.Turn }), err
}

// Entries returns, oldest first, the last limit entries of a conversation before the one numbered before.
func (r Reader) Entries(ctx context.Context, conversationID string, before, limit int) ([]core.Entry, error) {
	entries, err := many(ctx, r, pgx.RowToStructByPos[core.Entry], `SELECT `+entryColumns+` FROM (
			SELECT *, sum(octet_length(content)) OVER (ORDER BY n DESC) AS bytes FROM messages
			WHERE conversation_id = $1 AND n < $2 ORDER BY n DESC LIMIT $3) sized
		WHERE bytes - octet_length(content) < $4 ORDER BY n DESC`, conversationID, before, limit, maxPageBytes)
	slices.Reverse(entries)
	return entries, err
}

// DeleteConversation removes a conversation with its messages, or returns ErrMissing. Its tasks stay.
func (tx *Tx) DeleteConversation(ctx context.Context, session Session) (length int, err error) {
	return one(ctx, tx.Reader, pgx.RowTo[int], `DELETE FROM conversations WHERE user_id = $1 AND namespace = $2 AND name = $3 RETURNING length`,
		session.User, session.Namespace, session.Name)
}

// Utterance is a user's message on its way into a conversation.
type Utterance struct {
	Session
	core.Entry
	// Digest, if set, is how the message is known again. Before is the task that it led to last time.
	Digest, Before string
	Client         *core.ClientContext
	// Untraced is true if the client's transcript holds replies that are not this conversation's.
	Untraced bool
	// Conversation is as it was last seen, if it was, and then as it is with the message.
	Conversation core.Conversation
}

// ErrOvertaken means that the same message was stored in the meantime.
var ErrOvertaken = errors.New("the message has just been stored")

// Say adds a user's message to a conversation, which it begins if there is none.
func (tx *Tx) Say(ctx context.Context, said *Utterance) (err error) {
	if said.Digest != "" {
		tx.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, said.Digest)
		if last, err := tx.LastSaid(ctx, said.Digest); err != nil {
			return err
		} else if last.TaskID != said.Before {
			return ErrOvertaken
		}
	}
	summary := core.Shorten(strings.Join(strings.Fields(core.Prefix(said.Content, 4*maxSummary)), " "), maxSummary)
	said.Conversation, err = one(ctx, tx.Reader, pgx.RowToStructByPos[core.Conversation], `INSERT INTO conversations AS c
			(id, user_id, namespace, name, summary, length, turn, chinese, untraced, created_at, updated_at)
		VALUES ($1, $2, $3, $4, $5, 1, $1, $6, $7, $8, $8)
		ON CONFLICT (user_id, namespace, name) DO UPDATE SET length = c.length + 1, turn = $1, offered = '', updated_at = $8,
			chinese = $6 OR c.chinese AND $9, untraced = c.untraced OR $7
		RETURNING `+conversationColumns,
		core.NewID(), said.User, said.Namespace, said.Name, summary, core.IsChinese(said.Content), said.Untraced, tx.Now, said.Kind == core.EntryReply)
	if err != nil {
		return err
	}
	tx.exec(`INSERT INTO messages (conversation_id, `+entryColumns+`, digest, client) VALUES ($1, $2, $3, $4, '', $5, $6, $7, nullif($8, ''), $9)`,
		said.Conversation.ID, said.Conversation.Length, said.Kind, said.Content, said.TaskID, said.RequestID, tx.Now, said.Digest, said.Client)
	return nil
}

// tellConversation adds the requests that the transaction opened, and the task's end, to the
// conversation that the task came from. It runs last, so that every transaction locks in one order.
func (tx *TaskTx) tellConversation(before core.Task) {
	task := tx.Task
	if task.Progress.Conversation == "" {
		return
	}
	// One step can put many calls in doubt at once.
	doubt := func(entry core.Entry) bool { return entry.Kind == string(core.KindReconcile) }
	entries := slices.CompactFunc(tx.opened, func(a, b core.Entry) bool { return doubt(a) && doubt(b) })
	ended := task.Status.Final() && !before.Status.Final()
	if ended {
		entries = append(entries, task.Entry())
	}
	for _, entry := range entries {
		tx.exec(`WITH longer AS (UPDATE conversations SET length = length + 1, updated_at = $7 WHERE id = $1 RETURNING length)
			INSERT INTO messages (conversation_id, `+entryColumns+`) SELECT $1, length, $2, $3, $4, $5, $6, $7 FROM longer`,
			task.Progress.Conversation, entry.Kind, entry.Content, entry.Awaits, entry.TaskID, entry.RequestID, tx.Now)
	}
	if ended && task.Status != core.StatusFailed {
		tx.exec(`UPDATE messages SET client = NULL WHERE conversation_id = $1 AND n = $2 AND client IS NOT NULL`, task.Progress.Conversation, task.Progress.Place)
	}
}

// Previews returns the heads of the requests that a conversation's user was asked to decide, oldest first.
func (r Reader) Previews(ctx context.Context, conversationID string) ([]core.Request, error) {
	return many(ctx, r, scanRequest, headOnly+`WHERE r.id = ANY (ARRAY(SELECT request_id FROM messages
		WHERE conversation_id = $1 AND kind = 'confirm' ORDER BY n DESC LIMIT 200)) ORDER BY r.id`, conversationID)
}

// AwaitedRequests returns the heads of a task's open requests.
func (r Reader) AwaitedRequests(ctx context.Context, taskID string) ([]core.Request, error) {
	return many(ctx, r, scanRequest, headOnly+`WHERE r.task_id = $1 AND r.status || '' = 'open' ORDER BY r.id`, taskID)
}

// NewTurn notes that the user has spoken, in a way that adds no message.
func (tx *Tx) NewTurn(conversation *core.Conversation) {
	conversation.Turn, conversation.Offered = core.NewID(), ""
	tx.exec(`UPDATE conversations SET turn = $2, offered = '' WHERE id = $1`, conversation.ID, conversation.Turn)
}

// Offer notes the request that the reply to a turn showed, unless the user has spoken again since.
func (tx *Tx) Offer(conversation core.Conversation, requestID string) {
	tx.exec(`UPDATE conversations SET offered = $3 WHERE id = $1 AND turn = $2`, conversation.ID, conversation.Turn, requestID)
}
