package audit

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

// copyOf inserts an event again, with its stamp, under another id.
func copyOf(id string) string {
	return `INSERT INTO audit SELECT ` + id + `, at, actor, action, namespace, task_id, tool, policy, detail, terms, stamp FROM audit WHERE id = 5`
}

func TestTamperingIsFoundAndNeverSealedOver(t *testing.T) {
	for name, c := range map[string]struct{ sql, want string }{
		"edited":    {`UPDATE audit SET actor = 'bob' WHERE id = 15`, "seal 2 (events 11 to 20) were edited or reordered; not as Countersign wrote them: event 15\n"},
		"removed":   {`DELETE FROM audit WHERE id = 15`, "seal 2 (events 11 to 20) were 10, and are now 9"},
		"last gone": {`DELETE FROM audit WHERE id = 30`, "seal 3 (events 21 to 30) were 10, and are now 9"},
		"reordered": {`UPDATE audit SET id = -id WHERE id IN (4, 5); UPDATE audit SET id = 9 + id WHERE id < 0`, "event 4, event 5"},
		"appended":  {copyOf(`nextval('audit_id_seq')`), "events_forged: inserted or edited before seal 4, which disowns them: event 31"},
		"far ahead": {copyOf(`1000000`), "events_forged: not as Countersign wrote them, and not sealed: event 1000000"},
		"prepended": {copyOf(`-3`), "events_forged: not as Countersign wrote them, and not sealed: event -3"},
		"timeless":  {`INSERT INTO audit VALUES (DEFAULT, 'infinity', '', '', '', '', '', '', '1')`, "disowns them: event 31"},

		"first seal removed":  {`DELETE FROM audit_seals WHERE n = 1`, "seal_missing: the chain is broken before seal 2: what sealed events 1 to 10"},
		"middle seal removed": {`DELETE FROM audit_seals WHERE n = 2; DELETE FROM audit WHERE id BETWEEN 11 AND 20`, "before seal 3: what sealed events 11 to 20"},
		"seal edited":         {`UPDATE audit_seals SET body = replace(body, '"count":10', '"count":9') WHERE n = 2`, "seal_forged: seal 2 is forged"},
		"signature edited":    {`UPDATE audit_seals SET signature = upper(signature) WHERE n = 1`, "seal_forged: seal 1 is forged"},
		"next seal taken":     {`INSERT INTO audit_seals SELECT 4, signature, key, body FROM audit_seals WHERE n = 3`, "seal_forged: seal 4 is forged"},
		"tail cut":            {`DELETE FROM audit_seals WHERE n = 3; DELETE FROM audit WHERE id > 20`, "which reached event 30, was gone"},
		"all wiped":           {`DELETE FROM audit_seals; DELETE FROM audit`, "log_cut"},
		"unsealed to remove":  {`DELETE FROM audit_seals; DELETE FROM audit WHERE id = 15`, "log_cut"},
		"policy edited":       {`UPDATE policies SET text = '{}'`, "policy_changed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProcess(t).fill()
			p.tamper(c.sql)
			// It is found though it was done while the service was down, and stays found as the log goes on.
			for range 2 {
				p = p.again(p.opts.Dir)
				report := p.verify()
				assert.False(t, report.OK)
				assert.Contains(t, describe(report.Problems), c.want)
				p.record(3)
				p.seal()
			}
			assert.LessOrEqual(t, p.verify().Pending, int64(1), "honest events are still sealed")
		})
	}
}

func TestEveryColumnIsCovered(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`CREATE TABLE kept AS SELECT * FROM audit WHERE id = 7`)
	for _, change := range []string{
		`at = at + interval '1 microsecond'`, `actor = 'x'`, `action = 'x'`, `namespace = 'x'`, `task_id = 'x'`, `tool = 'x'`,
		`policy = ''`, `detail = (detail::text || ' ')::json`, `terms = ''`, `actor = 'alicec', action = 'all.judged'`,
	} {
		p.tamper(`UPDATE audit SET ` + change + ` WHERE id = 7`)
		assert.Contains(t, describe(p.verify().Problems), "event 7\n", change)
		p.tamper(`DELETE FROM audit WHERE id = 7; INSERT INTO audit SELECT * FROM kept`)
		p.requireSound()
	}
}

func TestAnEventEditedBeforeItsSealIsDisowned(t *testing.T) {
	p := newProcess(t)
	p.record(3)
	p.tamper(`UPDATE audit SET actor = 'bob' WHERE id = 3`)
	assert.Equal(t, "events_forged: inserted or edited before seal 1, which disowns them: event 3\n", describe(p.verify().Problems))
}

func TestAnEventPutIntoAGapIsFound(t *testing.T) {
	p := newProcess(t)
	p.record(5)
	p.tamper(`SELECT nextval('audit_id_seq')`)
	p.record(5)
	p.requireSound()
	p.tamper(copyOf(`7`))
	assert.Contains(t, describe(p.verify().Problems), "were 11, and are now 12; not as Countersign wrote them: event 7")
}

func TestALogSealedAnewWithAnotherKeyIsRefused(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`DELETE FROM audit_seals; DELETE FROM audit; DELETE FROM settings; SELECT setval('audit_id_seq', 1, false)`)
	forger, err := start(t, p.url, Options{Dir: t.TempDir()})
	require.NoError(t, err)
	forger.fill().requireSound()

	// Even by a process that has no head to go by.
	p.tamper(`DELETE FROM settings WHERE name = 'audit_key'`)
	report := p.again(t.TempDir()).verify()
	assert.False(t, report.OK)
	assert.Contains(t, describe(report.Problems), "seal 3 is signed with the key "+forger.Keys()[0].Fingerprint+", which is not in the key file")
}

func TestACutIsFoundAfterAnotherProcessHasSealedPastIt(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`DELETE FROM audit_seals WHERE n = 3; DELETE FROM audit WHERE id > 20`)
	newcomer := p.again(t.TempDir()).fill()
	p.seal()
	assert.Contains(t, describe(newcomer.verify().Problems), "log_cut")
}

func TestARestoreIsReportedUntilAcknowledged(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`DELETE FROM audit_seals WHERE n = 3; DELETE FROM audit WHERE id > 20; SELECT setval('audit_id_seq', 20)`)
	p = p.again(p.opts.Dir)
	found := p.verify().Problems
	require.Len(t, found, 1)

	excuse := Excuse{Problems: []string{found[0].ID}, Reason: "why not"}
	for _, caller := range []core.Principal{person("eve", core.RoleAuditor, core.Everywhere), person("fay", core.RoleAdmin, "org/a")} {
		_, err := p.Acknowledge(t.Context(), caller, excuse)
		assert.Equal(t, core.CodeForbidden, core.CodeOf(err))
	}
	_, err := p.Acknowledge(t.Context(), admin, Excuse{Problems: []string{"guess"}, Reason: "why not"})
	assert.Equal(t, core.CodeConflict, core.CodeOf(err))

	report := p.acknowledgeAll()
	assert.True(t, report.OK)
	require.Len(t, report.Problems, 1)
	assert.Equal(t, "admin", report.Problems[0].Acknowledged.By)
	assert.Equal(t, "restored from Monday's backup", report.Problems[0].Acknowledged.Reason)
}

func TestAnAcknowledgementCoversOnlyTheDamageThatWasSeen(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`UPDATE audit SET actor = 'bob' WHERE id = 15`)
	p.tamper(`INSERT INTO audit VALUES (DEFAULT, now(), 'admin', 'audit.acknowledged', '*', '', '', '', json_build_object('problems', json_build_object($1::text, '')))`,
		p.verify().Problems[0].ID)
	for _, problem := range p.verify().Problems {
		assert.Nil(t, problem.Acknowledged, "a forged acknowledgement counts for nothing")
	}
	require.True(t, p.acknowledgeAll().OK)
	p.tamper(`UPDATE audit SET actor = 'carol' WHERE id = 15`)
	assert.False(t, p.verify().OK)
}

func TestAnIndexThatHidesEventsIsFoundAndRebuilt(t *testing.T) {
	p := newProcess(t)
	p.record(2100)
	for _, sql := range []string{
		`DELETE FROM audit_index WHERE ctid = (SELECT min(ctid) FROM audit_index)`,
		`UPDATE audit_blocks SET latest = earliest - interval '1 day' WHERE block = 1`,
		`DELETE FROM audit_blocks WHERE block = 0`,
		`INSERT INTO audit_blocks VALUES (50, now(), now())`,
	} {
		p.seal()
		require.True(t, p.verify().OK)
		p.tamper(sql)
		assert.Contains(t, describe(p.verify().Problems), "index_changed", sql)
		assert.Empty(t, p.acknowledgeAll().Problems)
	}
}

func TestManyProblemsAreCounted(t *testing.T) {
	p := newProcess(t).fill()
	p.tamper(`INSERT INTO audit_seals SELECT n, '', '', '' FROM generate_series(10, 609) n`)
	report := p.verify()
	require.Len(t, report.Problems, maxProblems+1)
	assert.Equal(t, "and 500 more", report.Problems[maxProblems].Message)
}

func TestCallersAtOnceShareVerifications(t *testing.T) {
	p := newProcess(t)
	p.batch = 5 // More seals than one query reads.
	p.record(1499)
	var callers sync.WaitGroup
	var runs sync.Map
	for range 60 {
		callers.Go(func() {
			report, err := p.Verify(t.Context())
			assert.NoError(t, err)
			assert.True(t, report.OK)
			assert.Equal(t, []int64{1500, 300, 0}, []int64{report.Events, report.Seals, report.Pending})
			runs.Store(report.At, true)
		})
	}
	callers.Wait()
	distinct := 0
	for range runs.Range {
		distinct++
	}
	assert.Less(t, distinct, 60)
	assert.FileExists(t, filepath.Join(p.opts.Dir, HeadFileName))
}
