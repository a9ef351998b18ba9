package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func TestRetentionAndAFullDisk(t *testing.T) {
	t.Parallel()
	database := rig.NewDatabase(t)
	s, b := newLedger(t), newBank(t)
	flaky := mcptest.New(t)
	flaky.Add("post_entry", mcptest.Write, mcptest.Fails(mcptest.ErrDrop))
	config := b.config("60s") + "[[boundary.tool_overrides]]\ntool = \"bank." + bankPlain + "\"\nonce_per = \"args.invoice\"\n" +
		rig.Source("flaky", flaky, rig.Finance, "finance", `timeout = "2s"`) + database.Table()
	s.Serve(config)
	root := s.Admin(t)
	alice, bob := s.Pair(t)

	t.Run("retention", func(t *testing.T) {
		keyed := func() (int, string) {
			status, _, text := opsPost(alice, "/api/tasks?wait=90s", opsRead(), "Idempotency-Key", "january")
			return status, text
		}
		chat := func(session, text string, turns ...modeltest.Turn) core.Task {
			s.Model.Script(text, turns...)
			return alice.Submit(tasks.Submission{Input: text, SessionID: session})
		}
		keyed()
		paid := alice.Await(bankPay(alice, bob, bankPlain, "INV-once"), core.StatusSucceeded)
		chat("over", "A question that is over", modeltest.Say("It is."))
		chat("lively", "An old question", modeltest.Say("An old answer."))
		open := chat("open", "Post the rent", modeltest.Call("ledger__pay_invoice", payment), modeltest.Say("Done."))
		doubted := alice.Run(`{"id": "post", "tool": "flaky.post_entry", "args": {}}`)
		doubt := alice.Request(doubted, core.KindReconcile)
		alice.Cancel(doubted)
		rig.Until(t, "every workflow to have looked", func() bool {
			return len(rig.Query[string](t, database, `SELECT id FROM tasks WHERE wake_at IS NOT NULL`)) == 0
		})
		rig.Query[int](t, database, `UPDATE tasks SET ended_at = ended_at - interval '3 days', created_at = created_at - interval '3 days' RETURNING 1`)
		rig.Query[int](t, database, `UPDATE conversations SET updated_at = updated_at - interval '3 days' WHERE name <> 'lively' RETURNING 1`)
		recent := alice.Run(balanceStep)

		cliOK(root, "reload")
		alice.Await(paid, core.StatusSucceeded)
		s.Write("agent.toml", s.Config(config+"[retention]\ntasks = \"48h\"\nconversations = \"48h\"\n"))
		cliOK(root, "reload")
		rig.Until(t, "the removal", func() bool {
			status, _ := alice.Try(http.MethodGet, "/api/tasks/"+paid.ID, nil)
			return status == http.StatusNotFound
		})

		assert.ElementsMatch(t, []string{open.ID, doubted.ID, recent.ID}, rig.Query[string](t, database, `SELECT id FROM tasks`))
		assert.Equal(t, []string{"lively true", "open false"}, rig.Query[string](t, database, `SELECT name || ' ' || untraced FROM conversations ORDER BY 1`))
		assert.Equal(t, []string{"public.audit"}, database.Holding(t, "INV-once"))
		cliOK(root, "audit", "verify")
		assert.Contains(t, cliOK(root, "audit", "--task", paid.ID), "task.removed")

		again := alice.Await(alice.Run(bankStep("pay", bankPlain, "INV-once")), core.StatusSucceeded)
		assert.Equal(t, core.CallSkipped, alice.Calls(again)[0].Status)
		assert.Len(t, b.calls("INV-once"), 1)
		status, text := keyed()
		assert.Equal(t, http.StatusConflict, status, text)
		alice.Vote(doubt, tasks.Ballot{Decision: core.DecisionApplied})
		assert.Equal(t, core.StatusSucceeded, chat("lively", "A new question", modeltest.Say("A new answer.")).Status)
	})

	// Each change of note writes an audit event, and this makes Postgres refuse them as it does when it has no room.
	t.Run("a full disk", func(t *testing.T) {
		held, release := bankHolds()
		b.script("no room", held)
		task := bankPay(alice, bob, bankKeyed, "no room")
		b.awaitCall(t, "no room")
		for _, statement := range []string{
			`CREATE SEQUENCE refusals`,
			`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('refusals'); RAISE disk_full; END $$`,
			`CREATE TRIGGER no_room BEFORE INSERT ON audit EXECUTE FUNCTION no_room()`,
		} {
			rig.Query[int](t, database, statement)
		}
		before := len(rig.List[core.Task](alice, "/api/tasks"))
		release()
		rig.Until(t, "tries to store the result", func() bool { return rig.Query[int](t, database, `SELECT last_value FROM refusals`)[0] > 3 })
		opsTurnedAway(alice, http.StatusServiceUnavailable, "disk is full", opsRead())
		rig.Query[int](t, database, `DROP TRIGGER no_room ON audit`)

		assert.Zero(t, b.reconcile(bob, task))
		assert.Len(t, b.calls("no room"), 1)
		assert.Len(t, rig.List[core.Task](alice, "/api/tasks"), before)
		assert.Contains(t, s.Log(), "SQLSTATE 53100")
		cliOK(root, "audit", "verify")
	})
}
