package store

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/pgtest"
)

// oneConnection keeps the plans that Postgres has cached from one transaction to the next.
func oneConnection(t *testing.T) *Store {
	db, err := Open(t.Context(), pgtest.URL(t)+"&pool_max_conns=1")
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// inLedger runs change as a task's transaction would. The ledger needs no row of the task.
func inLedger(t *testing.T, db *Store, task *core.Task, change func(*TaskTx)) {
	require.NoError(t, db.Write(t.Context(), func(tx *Tx) error {
		tx.exec(`SET LOCAL plan_cache_mode = force_generic_plan`)
		taskTx := &TaskTx{Tx: tx, Standing: Standing{Task: *task}}
		change(taskTx)
		*task = taskTx.Task
		return nil
	}))
}

func payments(step string, count int) (calls []*core.Call) {
	for i := range count {
		calls = append(calls, &core.Call{
			Step: step, Tool: "bank.pay", Risk: core.RiskWrite, Status: core.CallProposed, Args: fmt.Appendf(nil, `{"line":%d}`, i), Fingerprint: fmt.Sprint(step, i),
		})
	}
	return calls
}

func TestAFewCallsCostNoMoreInALargeTask(t *testing.T) {
	ctx, db := t.Context(), oneConnection(t)
	entriesRead := func(tx *TaskTx) int {
		read, err := one(ctx, tx.Reader, pgx.RowTo[int], `SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid))::int FROM pg_index WHERE indrelid = 'calls'::regclass`)
		require.NoError(t, err)
		return read
	}
	cost := func(lines int) (read int) {
		task := &core.Task{ID: core.NewID()}
		inLedger(t, db, task, func(tx *TaskTx) { tx.AddCalls(append(payments("pay", lines), payments("report", 1)...)) })
		inLedger(t, db, task, func(tx *TaskTx) {
			read = -entriesRead(tx)
			calls, err := tx.CallsByNumber(ctx, []int{lines, 1, lines / 2, 1})
			require.NoError(t, err)
			require.Equal(t, []int{1, lines / 2, lines}, column(calls, func(c *core.Call) int { return c.N }))
			tx.SaveCalls(calls, nil)
			page, err := tx.Outcomes(ctx, task.ID, lines/2, 3)
			require.NoError(t, err)
			require.Len(t, page, 3)
			last, err := tx.StepOutcomes(ctx, "report")
			require.NoError(t, err)
			require.Len(t, last, 1)
			read += entriesRead(tx)
		})
		return read
	}
	small := cost(10)
	require.Positive(t, small)
	require.LessOrEqual(t, cost(2000), 2*small)
}

func TestCallsThatAreHeldBackReadAsIfTheyWereWritten(t *testing.T) {
	ctx, db, dice := t.Context(), oneConnection(t), rand.New(rand.NewPCG(5, 6))
	task, steps := &core.Task{ID: core.NewID()}, []string{"a", "b"}
	var ledger []*core.Call
	results := map[int]string{}
	for range 60 {
		inLedger(t, db, task, func(tx *TaskTx) {
			for range dice.IntN(8) {
				if dice.IntN(3) == 0 || ledger == nil {
					added := payments(steps[dice.IntN(2)], 1+dice.IntN(3))
					tx.AddCalls(added)
					ledger = append(ledger, added...)
				}
				call, fresh := ledger[len(ledger)-1-dice.IntN(min(len(ledger), 6))], map[int]json.RawMessage{}
				if call.Status, call.RetryAt = core.CallReady, &tx.Now; dice.IntN(3) == 0 {
					results[call.N] = fmt.Sprintf(`{"structuredContent":{"try":%d}}`, call.Tries)
					call.Status, call.RetryAt, fresh[call.N] = core.CallSucceeded, nil, []byte(results[call.N])
				}
				call.Tries++
				tx.SaveCalls([]*core.Call{call}, fresh)

				work, want := core.Work{Step: steps[dice.IntN(2)], After: max(len(ledger)-dice.IntN(4), 0)}, []int{}
				for _, call := range ledger[work.After:] {
					if call.Step == work.Step && call.RetryAt != nil && len(want) < 2 {
						want = append(want, call.N)
					}
				}
				claimable, err := tx.Claimable(ctx, work, 2)
				require.NoError(t, err)
				require.Equal(t, want, column(claimable, func(c *core.Call) int { return c.N }))
			}
		})
	}
	stored := 0
	require.NoError(t, db.EachCallAsStored(ctx, task.ID, func(call core.Call, result []byte) error {
		stored++
		require.Equal(t, results[call.N], string(result))
		return nil
	}))
	require.Len(t, ledger, stored)
	outcomes, err := db.Outcomes(ctx, task.ID, 0, stored)
	require.NoError(t, err)
	for i, call := range ledger {
		require.Equal(t, []any{call.Status, call.Tries, call.Digest}, []any{outcomes[i].Status, outcomes[i].Tries, outcomes[i].Digest})
	}
}
