package harness_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/testkit/harnesstest"
)

type (
	args = harnesstest.Args
	task = harnesstest.Task
)

// A desk is a site whose tools answer from a table.
type desk struct {
	*harnesstest.Site
	t       *testing.T
	answers map[string]func(args) any
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, answers: map[string]func(args) any{
		"get_invoice": func(a args) any {
			return args{"id": a["id"], "vendor_id": fmt.Sprint("V", a["id"].(string)[3:]), "status": "open"}
		},
		"get_vendor": func(a args) any { return args{"name": fmt.Sprint("Vendor ", a["id"], " Ltd")} },
		"get_broken": func(args) any { return errors.New("no such thing") },
	}}
	d.Site = harnesstest.New(func(name string, a args) any {
		if answer := d.answers[name]; answer != nil {
			return answer(a)
		}
		return args{}
	}, func(tool string) bool { return !strings.HasPrefix(tool, "get_") && !strings.HasPrefix(tool, "list_") })
	return d
}

func invoice(n int) string { return fmt.Sprint("INV-", 1000+n) }

// teach has the model serve six requests, with %s in the phrasing for a new invoice each time.
func (d *desk) teach(phrasing string, model func(t *task, n int)) {
	for n := range 6 {
		begun := d.Begin(strings.ReplaceAll(phrasing, "%s", invoice(n)))
		model(begun, n)
		d.Learn(begun)
	}
}

func (d *desk) replays(request string, calls ...string) {
	d.t.Helper()
	replay, err := d.Replay(request)
	require.NotNil(d.t, replay, "%q matches nothing: %s", request, d.plans())
	require.NoError(d.t, err, d.plans())
	assert.ElementsMatch(d.t, calls, replay.Made(), d.plans())
}

// declines checks that a request goes to the model, at once or before any write.
func (d *desk) declines(request string) {
	d.t.Helper()
	if replay, err := d.Replay(request); replay != nil {
		assert.Error(d.t, err, "%q made %v: %s", request, replay.Made(), d.plans())
		for _, call := range replay.Calls {
			assert.False(d.t, call.Write, "%q made %v: %s", request, replay.Made(), d.plans())
		}
	}
}

func (d *desk) plans() (all string) {
	for _, change := range d.Skills {
		all += fmt.Sprintf("\n%s %q %s %s", change.Status, change.Skill.Phrasings, change.Skill.Params, change.Skill.Plan)
	}
	return all
}

func (d *desk) only() harness.Change {
	d.t.Helper()
	require.Len(d.t, d.Skills, 1, d.plans())
	for _, change := range d.Skills {
		return change
	}
	return harness.Change{}
}

func whoBilled(t *task, n int) {
	vendor := t.Call("get_vendor", args{"id": t.Call("get_invoice", args{"id": invoice(n)})["vendor_id"]})
	t.Answer = fmt.Sprint(vendor["name"], " did.")
}

func pay(t *task, n int) { t.Call("pay", args{"id": invoice(n)}) }

var billedCalls = []string{`get_invoice {"id":"INV-7"}`, `get_vendor {"id":"V-7"}`}

func TestAJobGoesThroughItsStages(t *testing.T) {
	for want, model := range map[core.SkillStatus]func(*task, int){core.SkillActive: whoBilled, core.SkillDraft: pay} {
		d := newDesk(t)
		var stages []core.SkillStatus
		for n := range 6 {
			d.Ask("Handle "+invoice(n), func(t *task) { model(t, n) })
			stages = append(stages, "")
			for _, change := range d.Skills {
				stages[n] = change.Status
			}
		}
		assert.Equal(t, []core.SkillStatus{"", "", "shadow", "shadow", "shadow", want}, stages)
		evidence, err := harness.EvidenceIn(d.Memory.Flush()[harness.JobKey(d.only().Skill.Name)])
		require.NoError(t, err)
		assert.Equal(t, []int{6, 3, 0}, []int{evidence.Examples, evidence.Predicted, evidence.Mispredictions})
		assert.Empty(t, d.only().Skill.Tools)
	}
}

func TestNoiseDoesNotHideAJob(t *testing.T) {
	for name, noise := range map[string]func(t *task, n int){
		"a dead end now and then": func(t *task, n int) {
			if n%2 == 0 {
				t.Call("list_notes", args{"query": fmt.Sprint("who is it, try ", n)})
			}
		},
		"another dead end each time": func(t *task, n int) { t.Call(fmt.Sprint("list_notes", n), args{}) },
		"a dead end that fails": func(t *task, n int) {
			if n != 1 {
				t.Call("get_broken", args{"id": invoice(n)})
			}
		},
		"a read made twice": func(t *task, n int) { t.Call("get_invoice", args{"id": invoice(n)}) },
		"a corrected mistake": func(t *task, n int) {
			t.Call("get_broken", args{"number": n})
			t.Calls[0].Tool = "get_invoice"
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.teach("Who billed us for %s?", func(t *task, n int) { noise(t, n); whoBilled(t, n) })
			d.replays("who billed us for inv-7", billedCalls...)
		})
	}
}

func TestFreeOrderIsFreeAndWritesKeepTheirs(t *testing.T) {
	d := newDesk(t)
	d.teach("Close %s", func(t *task, n int) {
		for _, tool := range [][]string{{"get_a", "get_b"}, {"get_b", "get_a"}}[n%2] {
			t.Call(tool, args{"id": invoice(n)})
		}
		t.Call("zip", args{"id": invoice(n)})
		t.Call("archive", args{"id": invoice(n)})
	})
	assert.Contains(t, string(d.only().Skill.Plan), `"tool":"get_b","args":{"id":"{{ params.id }}"}}`)
	assert.Regexp(t, `"tool":"archive"[^\]]*"get_a","get_b","zip"\]`, string(d.only().Skill.Plan))
}

func TestWritesThatTakeTurnsAreNotFlattened(t *testing.T) {
	d := newDesk(t)
	d.answers["list_hosts"] = func(a args) any { return args{"hosts": []any{fmt.Sprint(a["id"], "a"), fmt.Sprint(a["id"], "b")}} }
	d.teach("Roll %s", func(t *task, n int) {
		for _, host := range t.Call("list_hosts", args{"id": invoice(n)})["hosts"].([]any) {
			t.Call("drain", args{"host": host})
			t.Call("restart", args{"host": host})
		}
	})
	assert.Empty(t, d.Skills)
}

func TestACheckThatWasAskedForIsKept(t *testing.T) {
	d := newDesk(t)
	d.teach("Pay %s", pay)
	d.teach("Check and pay %s", func(t *task, n int) { t.Call("get_invoice", args{"id": invoice(n)}); pay(t, n) })
	d.replays("Pay INV-7", `pay {"id":"INV-7"}`)
	d.replays("Check and pay INV-7", `get_invoice {"id":"INV-7"}`, `pay {"id":"INV-7"}`)
	d.answers["get_invoice"] = func(a args) any { return args{"id": a["id"], "vendor_id": "V-1", "status": "paid"} }
	d.declines("Check and pay INV-7")
}

func TestAProposedPlanIsLearnedAsWritten(t *testing.T) {
	d := newDesk(t)
	d.answers["list_due"] = func(args) any { return args{"rows": []args{{"id": "A", "amount": 90}, {"id": "B", "amount": 7000}}} }
	for n := range 6 {
		d.Ask(fmt.Sprintf("Pay what V-%d is owed, up to %d", n, 100+n), func(t *task) {
			t.Propose(fmt.Sprintf(`{"answer": "Paid V-%[1]d.", "steps": [{"id": "s%[1]d", "tool": "list_due", "args": {"vendor": "V-%[1]d"}},
				{"id": "go", "tool": "pay", "for_each": "steps.s%[1]d.rows.filter(i, i.amount <= %[2]d)", "args": {"id": "{{item.id}}", "on": "2027-03-17"}}]}`, n, 100+n))
		})
	}
	d.replays("Pay what V-9 is owed, up to 8,000", `list_due {"vendor":"V-9"}`, `pay {"id":"A","on":"2027-03-17"}`, `pay {"id":"B","on":"2027-03-17"}`)
	d.replays("Pay what V-9 is owed, up to 50", `list_due {"vendor":"V-9"}`)
	assert.NotContains(t, string(d.only().Skill.Plan), "Paid")
	d.Now = d.Now.AddDate(0, 0, 1)
	d.declines("Pay what V-9 is owed, up to 8,000")
}

func TestPlansAndSingleCallsTeachTheSameJob(t *testing.T) {
	d := newDesk(t)
	d.teach("Who billed us for %s?", func(t *task, n int) {
		if n%2 == 0 {
			whoBilled(t, n)
			return
		}
		t.Propose(`{"steps": [{"id": "a", "tool": "get_invoice", "args": {"id": "` + invoice(n) + `"}}, {"id": "b", "tool": "get_vendor", "args": {"id": "{{ steps.a.vendor_id }}"}}]}`)
	})
	d.replays("Who billed us for INV-7?", billedCalls...)
}

func TestAComputedAnswerIsLeftToTheModel(t *testing.T) {
	for answer, computed := range map[string]bool{"It is 1,204.50 for %s.": false, "%s comes to 1,433.36 with tax.": true} {
		d := newDesk(t)
		d.answers["get_total"] = func(args) any { return args{"net": 1204.5} }
		d.teach("Total of %s", func(t *task, n int) {
			t.Call("get_total", args{"id": invoice(n)})
			t.Answer = fmt.Sprintf(answer, invoice(n))
		})
		assert.Equal(t, computed, d.only().Skill.ModelAnswers, answer)
	}
}

func TestCallingASkillTeachesAWording(t *testing.T) {
	d := newDesk(t)
	d.teach("Who billed us for %s?", whoBilled)
	for n := range 2 {
		d.declines("Whose is INV-7 really?")
		called := d.Begin("Whose is " + invoice(n) + " really?")
		called.Skill, called.Params = d.only().Skill.Name, args{"id": invoice(n)}
		d.Learn(called)
	}
	d.replays("Whose is INV-7 really?", billedCalls...)
}

func TestWordingsArePooledForReadsAlone(t *testing.T) {
	for tool, derived := range map[string]bool{"get_copy": true, "send_copy": false} {
		d := newDesk(t)
		for _, phrasing := range []string{"Fetch %s", "Fetch %s for me", "Bring %s for me", "Fetch %s right away", "Do not withhold %s for me"} {
			d.teach(phrasing, func(t *task, n int) { t.Call(tool, args{"id": invoice(n)}) })
		}
		replay, _ := d.Replay("Bring INV-7 right away")
		assert.Equal(t, derived, replay != nil, d.plans())
		d.declines("Do not withhold INV-7 right away")
	}
}

func TestMispredictionsAndChangedToolsRetire(t *testing.T) {
	for name, upset := range map[string]func(t *task){
		"other calls":    func(t *task) { t.Call("get_other", args{"id": invoice(9)}) },
		"no calls":       func(*task) {},
		"a changed tool": func(t *task) { whoBilled(t, 9); t.Calls[0].Pin = "new" },
	} {
		d := newDesk(t)
		d.teach("Who billed us for %s?", whoBilled)
		stranger := d.Begin("Who billed us for INV-8?")
		stranger.Granted = nil
		d.Learn(stranger)
		assert.Equal(t, core.SkillActive, d.only().Status, "someone without the tools proves nothing")

		again := d.Begin("Who billed us for " + invoice(9))
		upset(again)
		d.Learn(again)
		assert.Equal(t, core.SkillRetired, d.only().Status, name)
		d.declines("Who billed us for INV-7?")
	}
}

func TestDraftFromOneExample(t *testing.T) {
	one := newDesk(t).Begin("Who billed us for INV-1001?")
	whoBilled(one, 1)
	skill, err := harness.Draft(one.Example)
	require.NoError(t, err)
	assert.Equal(t, []string{"who billed us for {id}?"}, skill.Phrasings)
	assert.Contains(t, string(skill.Params), `"/INV-[0-9]+/"`)
	assert.JSONEq(t, `{"steps": [{"id": "get_invoice", "tool": "get_invoice", "args": {"id": "{{ params.id }}"}},
		{"id": "get_vendor", "tool": "get_vendor", "args": {"id": "{{ steps.get_invoice.vendor_id }}"}}],
		"answer": "get_invoice: {{ steps.get_invoice }}\nget_vendor: {{ steps.get_vendor }}"}`, string(skill.Plan))

	_, err = harness.Draft(newDesk(t).Begin("Hello").Example)
	assert.ErrorContains(t, err, "no calls")
}
