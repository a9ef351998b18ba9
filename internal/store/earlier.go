package store

import (
	"context"
	"errors"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// The cache holds the ends of cachedConversations conversations: about 32 MiB at most.
const (
	cachedConversations = 256
	tailEntries         = 200
	tailBytes           = 128 << 10
	// entryCharacters is how much is read of one message.
	entryCharacters = 16 << 10
	// tracedBytes and tracedCalls bound the results of a conversation in which values are looked for.
	tracedBytes = 2 << 20
	tracedCalls = 1000
)

// tails is an LRU cache. A stored entry never changes, so a tail can be short but never wrong.
type tails struct {
	once sync.Once
	byID *lru.Cache[string, []core.Entry]
}

func (t *tails) cache() *lru.Cache[string, []core.Entry] {
	t.once.Do(func() { t.byID, _ = lru.New[string, []core.Entry](cachedConversations) })
	return t.byID
}

// Earlier is what came before a task in its conversation.
type Earlier struct {
	// Entries are the latest ones. They are shared, and must not be changed.
	Entries []core.Entry
	Client  core.ClientContext
	// Untraced is true if the model may have seen data whose source is not known.
	Untraced bool
}

// Earlier returns what came before a task. It asks Postgres each time whether the conversation
// still exists, and reads only the entries that this process has not seen.
func (r Reader) Earlier(ctx context.Context, progress core.Progress) (Earlier, error) {
	id, cache := progress.Conversation, r.store.tails.cache()
	if id == "" {
		return Earlier{}, nil
	}
	earlier, err := one(ctx, r, func(row pgx.CollectableRow) (e Earlier, err error) {
		err = row.Scan(&e.Client, &e.Untraced)
		return e, err
	}, `SELECT coalesce(m.client, '{}'), c.untraced FROM conversations c JOIN messages m ON m.conversation_id = c.id WHERE c.id = $1 AND m.n = $2`, id, progress.Place)
	if errors.Is(err, ErrMissing) {
		cache.Remove(id)
		return Earlier{Untraced: progress.Follows}, nil
	} else if err != nil || progress.Place == 1 || earlier.Client.Earlier != nil {
		return earlier, err
	}
	tail, _ := cache.Get(id)
	known := 0
	if len(tail) > 0 && tail[len(tail)-1].N < progress.Place {
		known = tail[len(tail)-1].N
	}
	if known < progress.Place-1 {
		fresh, err := many(ctx, r, pgx.RowToStructByPos[core.Entry], `SELECT n, kind, left(content, $4), awaits, task_id, request_id, at
			FROM messages WHERE conversation_id = $1 AND n > $2 AND n < $3 ORDER BY n`,
			id, max(known, progress.Place-1-tailEntries), progress.Place, entryCharacters)
		if err != nil {
			return earlier, err
		}
		if known == 0 {
			tail = nil
		}
		tail = bounded(slices.Concat(tail, fresh))
		cache.Add(id, tail)
	}
	earlier.Entries = tail
	return earlier, nil
}

func bounded(entries []core.Entry) []core.Entry {
	start := len(entries)
	for size := 0; start > 0 && len(entries)-start < tailEntries; start-- {
		if size += len(entries[start-1].Content); size > tailBytes {
			break
		}
	}
	return slices.Clone(entries[start:])
}

// EarlierResults returns, oldest first, the calls with a result that the other tasks of the task's
// conversation made. Beyond the latest, each tool has one call with an empty result, which says
// only that it was read.
func (tx *TaskTx) EarlierResults(ctx context.Context) ([]Outcome, error) {
	return many(ctx, tx.Reader, scanOutcome, `WITH made AS (
			SELECT task_id, n, tool, row_number() OVER latest <= $3 AND sum(octet_length(result)) OVER latest <= $4 AS traced
			FROM calls WHERE task_id = ANY (ARRAY(SELECT task_id FROM messages WHERE conversation_id = $1 AND kind = 'request' AND task_id <> $2))
				AND result IS NOT NULL
			WINDOW latest AS (ORDER BY task_id DESC, n DESC)),
		kept AS (
			SELECT task_id, n, traced FROM made WHERE traced
			UNION ALL (SELECT DISTINCT ON (tool) task_id, n, traced FROM made WHERE NOT traced))
		SELECT found.* FROM kept, `+oneCall(callColumns+`, CASE WHEN traced THEN result ELSE '{}' END`, "kept.task_id", "kept.n")+`
		ORDER BY kept.task_id, kept.n`,
		tx.Task.Progress.Conversation, tx.Task.ID, tracedCalls, tracedBytes)
}

// LostEarlierTasks reports whether a task of the task's conversation is no longer stored, so that what it read is not known.
func (tx *TaskTx) LostEarlierTasks(ctx context.Context) (bool, error) {
	return one(ctx, tx.Reader, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM messages m
		WHERE conversation_id = $1 AND kind = 'request' AND NOT EXISTS (SELECT FROM tasks WHERE id = m.task_id))`, tx.Task.Progress.Conversation)
}
