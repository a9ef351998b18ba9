package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/skills"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// A learningDesk is a namespace of its own, so that no case learns from another.
type learningDesk struct {
	*testing.T
	*rig.Service
	books        *mcptest.Server
	namespace    core.Namespace
	admin, clerk rig.Person
}

// learningBill answers with a bill whose number decides the rest: from 9000 it is paid, and 404 does not exist.
func learningBill(_ context.Context, raw json.RawMessage) (any, error) {
	var args struct{ ID string }
	if err := json.Unmarshal(raw, &args); err != nil || args.ID == "B-404" {
		return nil, errors.New("no such bill")
	}
	status := map[bool]string{false: "open", true: "paid"}[strings.HasPrefix(args.ID, "B-9")]
	return map[string]any{"status": status, "vendor_id": "V" + args.ID[1:], "amount": json.Number(args.ID[2:] + ".10")}, nil
}

func TestLearning(t *testing.T) {
	t.Parallel()
	s, books := newLedger(t), mcptest.New(t)
	books.Add("get_bill", mcptest.Read, learningBill)
	books.Add("get_terms", mcptest.Read, learningBill)
	books.Add("get_vendor", mcptest.Read, func(_ context.Context, args json.RawMessage) (any, error) { return map[string]any{"found": args}, nil })
	books.Put(mcptest.Tool{Name: "book", Hints: mcptest.Write, Handler: mcptest.Returns("booked"), Schema: `{"type": "object", "properties": {"key": {"type": "string"}, "memo": {"enum": ["routine"]}}}`})
	s.Serve(rig.Source("books", books, rig.Finance, "finance") + "\n[[boundary.tool_overrides]]\ntool = \"books.book\"\nidempotency_arg = \"key\"\n")
	for name, run := range map[string]func(learningDesk){
		"reads":     learningReads,
		"writes":    learningWrites,
		"functions": learningFunctions,
		"answers":   learningAnswers,
		"admins":    learningAdmins,
		"failures":  learningFailures,
		"changes":   learningChanges,
		"published": learningPublished,
	} {
		t.Run(name, func(t *testing.T) {
			namespace := core.Namespace(rig.Finance + "/" + name)
			run(learningDesk{t, s, books, namespace, s.Admin(t), s.User(t, "clerk", namespace, "finance")})
		})
	}
}

func learningCall(tool, format string, values ...any) modeltest.Turn {
	return modeltest.Call("books__"+tool, fmt.Sprintf(format, values...))
}

func (d learningDesk) whoBilled(n int) core.Task {
	return d.clerk.Ask(fmt.Sprintf("Who sent bill B-%d?", n), learningCall("get_bill", `{"id":"B-%d"}`, n), learningCall("get_vendor", `{"id":"V-%d"}`, n), modeltest.Say("They did."))
}

// teach does a job six times, and waits for a skill with the status.
func (d learningDesk) teach(status core.SkillStatus, do func(n int) core.Task) core.Listing {
	for n := 1001; n <= 1006; n++ {
		require.Equal(d, core.RouteModel, d.clerk.Await(do(n), core.StatusSucceeded).Route)
	}
	return d.await(status, 1)
}

// await returns the namespace's skill, once its latest version has the status and is at least that version.
func (d learningDesk) await(status core.SkillStatus, version int) (found core.Listing) {
	rig.Until(d.T, "a skill that is "+string(status), func() bool {
		for _, found = range rig.List[core.Listing](d.admin, "/api/skills") {
			if found.Namespace == d.namespace && found.Status == status && found.Version >= version {
				return true
			}
		}
		return false
	})
	return found
}

func (d learningDesk) try(request string) skills.SkillMatch {
	return rig.Post[skills.SkillMatch](d.admin, "/api/admin/skills/match", map[string]any{"input": request, "namespace": d.namespace})
}

func learningReads(d learningDesk) {
	skill := d.teach(core.SkillActive, d.whoBilled)
	d.Crash()
	d.Model.SetDown(true)
	replay := d.clerk.Await(d.clerk.Submit(tasks.Submission{Input: "who sent  bill b-77"}), core.StatusSucceeded)
	d.Model.SetDown(false)
	assert.Equal(d, []any{core.RouteSkill, skill.Ref(), core.Usage{}}, []any{replay.Route, replay.Skill, replay.Usage})
	assert.Contains(d, replay.Output, `"V-77"`)
	assert.NotContains(d, replay.Output, "They did")

	assert.Equal(d, core.RouteModel, d.clerk.Ask("Who sent bill B-77, and why?", modeltest.Say("Hm.")).Route)
	for _, stranger := range []rig.Person{d.User(d.T, "below", d.namespace+"/team", "finance"), d.User(d.T, "toolless", d.namespace)} {
		assert.Equal(d, core.RouteModel, stranger.Ask("Who sent bill B-78?", modeltest.Say("No idea.")).Route)
	}
	d.Model.Script("Who sent bill B-79?", modeltest.Say("In which currency?"))
	d.clerk.Submit(tasks.Submission{Input: "Hello", SessionID: "talk"})
	assert.Equal(d, core.RouteModel, d.clerk.Submit(tasks.Submission{Input: "Who sent bill B-79?", SessionID: "talk"}).Route)
	d.Model.Script("Who sent bill B-80?", learningCall("get_bill", `{"id":"B-80"}`), learningCall("get_vendor", `{"id":"V-80"}`))
	assert.Equal(d, core.RouteModel, d.clerk.Submit(tasks.Submission{Input: "Who sent bill B-80?", UseModel: true}).Route)

	var report learning.SkillReport
	rig.Until(d.T, "the seventh example", func() bool {
		report = rig.Get[learning.SkillReport](d.admin, "/api/admin/learned/"+skill.Name)
		return report.Evidence.Examples == 7
	})
	assert.Equal(d, []int64{1, 3, 0}, []int64{report.Replays.Succeeded, report.Saved.ModelCalls, int64(report.Evidence.Mispredictions)})

	assert.Contains(d, cliOK(d.clerk, "tasks", "wrong", replay.ID, "--comment", "another vendor"), "suspended")
	assert.Contains(d, d.await(core.SkillDraft, 1).Reason, "another vendor")
	assert.Equal(d, core.RouteModel, d.whoBilled(9001).Route)
	d.await(core.SkillDraft, skill.Version+1) // A paid bill is news, but does not lift the suspension.
	d.admin.Do(http.MethodPost, "/api/admin/skills/"+skill.Name+"/activate", nil)
	d.clerk.Do(http.MethodPost, "/api/tasks/"+replay.ID+"/wrong", nil)
	assert.Equal(d, core.RouteSkill, d.whoBilled(82).Route, "one task suspends it once")
}

func learningWrites(d learningDesk) {
	start := func(n int) core.Task {
		return d.clerk.Ask(fmt.Sprintf("Book bill B-%d", n), learningCall("get_bill", `{"id":"B-%d"}`, n), learningCall("book", `{"id":"B-%d","amount":%[1]d.10,"memo":"routine"}`, n))
	}
	book := func(n int) core.Task {
		task := start(n)
		d.clerk.Decide(task, core.KindConfirm, core.DecisionApprove)
		return d.clerk.Await(task, core.StatusSucceeded)
	}
	d.clerk.Decide(start(1000), core.KindConfirm, core.DecisionReject)
	skill := d.teach(core.SkillDraft, book)
	assert.Equal(d, 6, rig.Get[learning.SkillReport](d.admin, "/api/admin/learned/"+skill.Name).Evidence.Examples, "a rejected task is no example")
	assert.Contains(d, d.try("Book bill B-5").Why, "draft")
	assert.Empty(d, rig.List[core.Listing](d.clerk, "/api/skills"))
	d.admin.Do(http.MethodPost, "/api/admin/skills/"+skill.Name+"/activate", nil)

	replay := book(5)
	assert.Equal(d, []any{core.RouteSkill, core.Usage{}}, []any{replay.Route, replay.Usage})
	assert.Regexp(d, `^\{"amount":5.10,"id":"B-5","key":"[0-9a-f-]{36}","memo":"routine"\}$`, string(d.clerk.Calls(replay)[1].Args))

	paid := d.clerk.Await(d.clerk.Ask("Book bill B-9002", modeltest.Say("unused"), modeltest.Say("It is paid already.")), core.StatusSucceeded)
	assert.Equal(d, []any{core.RouteSkill, "It is paid already.", int64(1)}, []any{paid.Route, paid.Output, paid.Usage.ModelCalls})
	assert.Contains(d, modelLastRequest(d.Service, "Book bill B-9002").Last().Text, `"status":"paid"`)
	assert.Len(d, sentBy(d.books, d.clerk, "book"), 7)
	for _, step := range rig.List[core.StepView](d.clerk, "/api/tasks/"+paid.ID+"/steps") {
		assert.NotContains(d, step.Error, "open", "a guard's values come from other tasks")
	}

	waiting, called := start(6), d.clerk.Ask("Take care of B-7", modeltest.Call("skill_"+skill.Name, `{"id":"B-7"}`))
	assert.Contains(d, d.clerk.Request(waiting, core.KindConfirm).Summary, "model", "the memo is a model's")
	d.clerk.Do(http.MethodPost, "/api/tasks/"+replay.ID+"/wrong", nil)
	for _, open := range []core.Task{waiting, called} {
		d.clerk.Decide(open, core.KindConfirm, core.DecisionApprove)
		d.clerk.Await(open, core.StatusDenied)
	}

	// A misprediction retires the active version, even after an admin has turned down a later one.
	d.admin.Do(http.MethodPost, "/api/admin/skills/"+skill.Name+"/activate", nil)
	for n := 11; n <= 12; n++ {
		task := d.clerk.Ask(fmt.Sprintf("Enter B-%d now", n), modeltest.Call("skill_"+skill.Name, fmt.Sprintf(`{"id":"B-%d","is_whole_request":true}`, n)))
		d.clerk.Decide(task, core.KindConfirm, core.DecisionApprove)
		d.clerk.Await(task, core.StatusSucceeded)
	}
	d.admin.Do(http.MethodPost, "/api/admin/skills/"+skill.Name+"/retire", map[string]int{"version": d.await(core.SkillDraft, skill.Version+1).Version})
	require.True(d, d.try("Book bill B-10").Matches)
	d.Model.Script("Book bill B-10", modeltest.Say("No."))
	d.clerk.Submit(tasks.Submission{Input: "Book bill B-10", UseModel: true})
	rig.Until(d.T, "the active version to be retired", func() bool { return !d.try("Book bill B-10").Matches })
}

func learningFunctions(d learningDesk) {
	skill := d.teach(core.SkillActive, d.whoBilled)
	function := "skill_" + skill.Name
	misfit := d.clerk.Ask("Any bill will do", modeltest.Call(function, `{"id":7}`), modeltest.Call(function, `{"id":"B-7"}`), modeltest.Say("V-7, and more."))
	assert.Equal(d, "V-7, and more.", misfit.Output)
	assert.Contains(d, modelLastRequest(d.Service, "Any bill will do").Results()[0], `it takes {"id":{"type":"string"}}`)
	for n := 1; n <= 2; n++ {
		task := d.clerk.Ask(fmt.Sprintf("Name the sender of B-%d for me", n), modeltest.Call(function, fmt.Sprintf(`{"id":"B-%d","is_whole_request":true}`, n)))
		assert.Equal(d, []any{core.RouteModel, int64(1)}, []any{task.Route, task.Usage.ModelCalls})
		assert.Contains(d, task.Output, fmt.Sprintf(`"V-%d"`, n))
	}
	d.await(core.SkillActive, skill.Version+1)
	assert.Equal(d, core.RouteSkill, d.clerk.Submit(tasks.Submission{Input: "Name the sender of B-3 for me"}).Route)
}

func learningAnswers(d learningDesk) {
	tax := func(n int) core.Task {
		return d.clerk.Ask(fmt.Sprintf("Add tax to B-%d", n), learningCall("get_bill", `{"id":"B-%d"}`, n), modeltest.Say(fmt.Sprintf("It comes to %d.", 2*n)))
	}
	d.teach(core.SkillActive, tax)
	written := tax(21)
	assert.Equal(d, []any{core.RouteSkill, "It comes to 42.", int64(1)}, []any{written.Route, written.Output, written.Usage.ModelCalls})
	assert.Empty(d, modelLastRequest(d.Service, "Add tax to B-21").Functions)

	d.Model.SetDown(true)
	defer d.Model.SetDown(false)
	assert.Contains(d, d.clerk.Await(tax(22), core.StatusSucceeded).Output, `"amount":22.10`)
}

func learningAdmins(d learningDesk) {
	first := d.whoBilled(1001)
	d.clerk.Refused(http.StatusConflict, "no replay", http.MethodPost, "/api/tasks/"+first.ID+"/wrong", nil)
	assert.Contains(d, cliOK(d.admin, "skills", "draft", first.ID), "is draft")
	name := d.await(core.SkillDraft, 1).Name
	cliOK(d.admin, "skills", "activate", name)
	assert.Contains(d, cliOK(d.admin, "skills", "match", "Who sent bill B-2?", "--namespace", string(d.namespace)), `{"id":"B-2"}`)
	assert.Contains(d, d.try("Who sent bill two?").Why, "not a value that the slot accepts")
	assert.Contains(d, cliOK(d.admin, "skills", "learned"), name)

	seen := cliOK(d.User(d.T, "colleague", d.namespace, "finance"), "skills", "show", name)
	assert.NotRegexp(d, `B-|sent bill|task`, seen)
	assert.Contains(d, cliOK(d.clerk, "run", "--skill", name, "id=B-6"), "V-6")
	d.clerk.Refused(http.StatusUnprocessableEntity, "not like those", http.MethodPost, "/api/tasks", tasks.Submission{Skill: name, Params: []byte(`{"id":6}`)})
	d.clerk.Refused(http.StatusUnprocessableEntity, "cannot be scheduled", http.MethodPost, "/api/schedules",
		map[string]any{"name": "daily", "cron": "0 9 * * *", "time_zone": "UTC", "skill": name, "params": map[string]string{"id": "B-6"}})
	d.User(d.T, "subadmin", d.namespace+"/team", "admin").Refused(http.StatusNotFound, "no skill", http.MethodGet, "/api/skills/"+name, nil)
	d.admin.Refused(http.StatusConflict, "grants nothing", http.MethodPost, "/api/admin/skills/"+name+"/install", skills.Placement{Role: "finance"})

	shown := cliOK(d.admin, "skills", "show", name)
	assert.Contains(d, shown, "# Replays: 0 succeeded")
	edited := strings.NewReplacer("version: 1\n", "", "who sent bill", "whose is").Replace(shown)
	d.admin.Refused(http.StatusUnprocessableEntity, "neither tools nor instructions", http.MethodPost, "/api/admin/skills", edited+"tools: [books.*]\n")
	d.admin.Do(http.MethodPost, "/api/admin/skills", edited)
	assert.Equal(d, []bool{false, true}, []bool{d.try("Who sent bill B-2?").Matches, d.try("Whose is B-2?").Matches})

	other := d
	other.namespace += "-too"
	cliOK(d.admin, "skills", "share", name, "--namespace", string(other.namespace))
	assert.False(d, other.try("Whose is B-2?").Matches)
	cliOK(d.admin, "skills", "activate", other.await(core.SkillDraft, 1).Name)
	cliOK(d.admin, "skills", "retire", name)
	assert.Equal(d, []bool{false, true}, []bool{d.try("Whose is B-2?").Matches, other.try("Whose is B-2?").Matches})
}

func learningFailures(d learningDesk) {
	d.teach(core.SkillActive, d.whoBilled)
	for range 5 {
		task := d.clerk.Ask("Who sent bill B-404?", modeltest.Say("unused"), modeltest.Say("There is none."))
		require.Equal(d, []any{core.RouteSkill, "There is none."}, []any{task.Route, task.Output})
	}
	assert.Contains(d, d.await(core.SkillRetired, 1).Reason, "last 5 replays failed")
}

func learningChanges(d learningDesk) {
	d.teach(core.SkillActive, func(n int) core.Task {
		return d.clerk.Ask(fmt.Sprintf("Terms of B-%d", n), learningCall("get_terms", `{"id":"B-%d"}`, n))
	})
	d.books.Put(mcptest.Tool{Name: "get_terms", Description: "Now something else.", Hints: mcptest.Read, Handler: learningBill})
	d.Crash()
	rig.Until(d.T, "the change to be accepted", func() bool {
		d.admin.Do(http.MethodPost, "/api/admin/tools/books.get_terms/accept", nil)
		return !d.try("Terms of B-1").Matches
	})
	assert.Contains(d, d.await(core.SkillRetired, 1).Reason, "books.get_terms has changed")
}

func learningPublished(d learningDesk) {
	d.admin.Do(http.MethodPost, "/api/admin/skills", `{name: small-bill, description: Look at a small bill., tools: [books.get_bill],
  params: {id: {type: string, pattern: "^B-[0-9]+$"}}, phrasings: ["看看账单{id}"],
  plan: {answer: "{{ steps.bill.amount }}", steps: [{id: bill, tool: books.get_bill, args: {id: "{{ params.id }}"}}, {id: small, guard: steps.bill.amount < 100}]}}`)
	guest := d.User(d.T, "guest", d.namespace, "guest")
	d.admin.Do(http.MethodPost, "/api/admin/skills/small-bill/install", skills.Placement{Role: "guest", Namespace: d.namespace})
	task := guest.Submit(tasks.Submission{Input: "请看看账单b-12。"})
	assert.Equal(d, []any{"small-bill@1", "12.10"}, []any{task.Skill, task.Output})
	assert.Equal(d, core.StatusFailed, guest.Submit(tasks.Submission{Input: "看看账单B-120"}).Status, "no model takes over from an author's guard")
	assert.Equal(d, core.RouteModel, d.clerk.Ask("看看账单B-13", modeltest.Say("不行")).Route, "it is not installed for the clerk")
	guest.Refused(http.StatusConflict, "not learned", http.MethodPost, "/api/tasks/"+task.ID+"/wrong", nil)
}
