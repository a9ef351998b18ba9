package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// queueForLearning costs a replay that went well nothing.
func (tx *TaskTx) queueForLearning() {
	if tx.Task.Exemplary() || tx.Task.Misfired() {
		tx.exec(`INSERT INTO unlearned VALUES ($1) ON CONFLICT DO NOTHING`, tx.Task.ID)
	}
}

// Unlearned returns the ids of the oldest tasks that the harness has yet to look at.
func (r Reader) Unlearned(ctx context.Context, limit int) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `SELECT task_id FROM unlearned ORDER BY task_id LIMIT $1`, limit)
}

// TakeUnlearned removes tasks from that queue, and returns those that were still in it.
func (r Reader) TakeUnlearned(ctx context.Context, ids []string) ([]string, error) {
	return many(ctx, r, pgx.RowTo[string], `DELETE FROM unlearned WHERE task_id = ANY ($1) RETURNING task_id`, ids)
}

// Transcript is all that a task did.
type Transcript struct {
	Task   core.Task
	Rounds []core.Round
	Calls  []Outcome
	// Disputed is true if a person did anything but approve. TooLarge is true if Calls were left out for their size.
	Disputed, TooLarge bool
}

// Transcripts reads those of ids that exist, oldest first, in three statements however many they are.
func (r Reader) Transcripts(ctx context.Context, ids []string, maxCalls, maxBytes int) ([]*Transcript, error) {
	all, err := many(ctx, r, func(row pgx.CollectableRow) (*Transcript, error) {
		t := &Transcript{}
		return t, row.Scan(append(taskFields(&t.Task), &t.Disputed, &t.TooLarge)...)
	}, `SELECT `+taskColumns+`,
			EXISTS (SELECT FROM requests q JOIN votes v ON v.request_id = q.id WHERE q.task_id = t.id AND v.decision <> 'approve'),
			(SELECT count(*) > $2 OR coalesce(sum(octet_length(result) + octet_length(args::text)), 0) > $3
				FROM (SELECT result, args FROM calls WHERE task_id = t.id LIMIT $2 + 1) first)
		FROM tasks t WHERE t.id = ANY ($1) ORDER BY t.id`, ids, maxCalls, maxBytes)
	byID := map[string]*Transcript{}
	for _, t := range all {
		if !t.TooLarge && t.Task.Progress.Calls > 0 {
			byID[t.Task.ID] = t
		}
	}
	if err != nil || len(byID) == 0 {
		return all, err
	}
	wanted := slices.Collect(maps.Keys(byID))
	_, err = many(ctx, r, func(row pgx.CollectableRow) (id string, _ error) {
		var round core.Round
		if err := row.Scan(&id, &round.N, &round.Plan, &round.Params, &round.Turn); err != nil {
			return id, err
		}
		byID[id].Rounds = append(byID[id].Rounds, round)
		return id, nil
	}, `SELECT task_id, n, plan, params, turn FROM rounds WHERE task_id = ANY ($1) ORDER BY task_id, n`, wanted)
	if err != nil {
		return nil, err
	}
	calls, err := many(ctx, r, scanOutcome, `SELECT `+callColumns+`, result FROM calls WHERE task_id = ANY ($1) ORDER BY task_id, n`, wanted)
	for _, call := range calls {
		byID[call.TaskID].Calls = append(byID[call.TaskID].Calls, call)
	}
	return all, err
}

// BeginLearning locks what a namespace has learned, and returns the revision that this transaction will make.
func (tx *Tx) BeginLearning(ctx context.Context, namespace core.Namespace) (int64, error) {
	return one(ctx, tx.Reader, pgx.RowTo[int64], `INSERT INTO learners VALUES ($1, 1)
		ON CONFLICT (namespace) DO UPDATE SET revision = learners.revision + 1 RETURNING revision`, namespace)
}

// Lessons returns the records whose keys begin with prefix and that are newer than a revision, and the newest revision among them.
func (r Reader) Lessons(ctx context.Context, namespace core.Namespace, prefix string, since int64) (map[string]json.RawMessage, int64, error) {
	records, newest := map[string]json.RawMessage{}, since
	_, err := many(ctx, r, func(row pgx.CollectableRow) (key string, err error) {
		var record []byte
		var revision int64
		err = row.Scan(&key, &record, &revision)
		records[key], newest = record, max(newest, revision)
		return key, err
	}, `SELECT key, record, revision FROM lessons WHERE namespace = $1 AND key >= $2 AND key < $2 || '~' AND revision > $3`, namespace, prefix, since)
	return records, newest, err
}

// PutLessons stores records, and deletes those that are nil.
func (tx *Tx) PutLessons(namespace core.Namespace, revision int64, records map[string]json.RawMessage) {
	for key, record := range records {
		if record == nil {
			tx.exec(`DELETE FROM lessons WHERE namespace = $1 AND key = $2`, namespace, key)
			continue
		}
		tx.exec(`INSERT INTO lessons VALUES ($1, $2, $3, $4) ON CONFLICT (namespace, key) DO UPDATE SET revision = $3, record = $4`,
			namespace, key, revision, string(record))
	}
}
