package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/browser"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func consoleSkills(t *testing.T, d consoleDesk) {
	example := func(name string) string { return filepath.Join(rig.Root(), "examples", "skills", name) }
	document := func(name string) string {
		text, err := os.ReadFile(example(name))
		require.NoError(t, err)
		return string(text)
	}
	for _, name := range []string{"pay-vendor", "invoice-status"} {
		d.Admin(t).Do(http.MethodPost, "/api/admin/skills", document(name+".yaml"))
		d.Admin(t).Do(http.MethodPost, "/api/admin/skills/"+name+"/install", `{"role": "finance"}`)
	}
	admin := d.open(d.Admin(t), "/skills")
	admin.Expect("status of 422")
	admin.Click("button", "Publish a skill")
	admin.Fill(consoleField("document"), "name: [")
	admin.Click("dialog form button")
	admin.See("This was not accepted.")
	assert.Equal(t, "name: [", admin.value(consoleField("document")))
	admin.Fill(consoleField("document"), document("pay-list.yaml"))
	admin.accept()
	admin.Click("button", "Install for a role")
	admin.Fill(consoleField("role"), "finance")
	admin.accept()
	admin.See("Uninstall")
	admin.inspect("skill-admin")

	alice, _ := d.Pair(t)
	tab := d.open(alice, "/skills")
	tab.Expect("status of 422")
	tab.See("pay-vendor", "pay-list")
	tab.inspect("skills")
	tab.Click(".tiles a", "pay-list")
	d.Write("doubtful.csv", "Invoice;Amount;Currency\r\nINV-1;1.250;EUR\r\n")
	tab.Upload(`[type="file"]`, filepath.Join(d.Dir, "doubtful.csv"))
	tab.See("could be 1250 or 1.250")
	tab.Click("form button", "Run")
	tab.See("the file has not been read")
	tab.Upload(`[type="file"]`, example("pay-list.csv"))
	tab.See("3 rows", "is a total, and was left out")
	tab.Click("form button", "Run")
	tab.Click("a", "Decide")
	tab.See("13,974.85 EUR", "12,680.40")
	tab.Click("button", "Reject")
	tab.See("Rejected")

	tab.visit("/skills/invoice-status")
	tab.Fill(`[name^="value:"]`, "INV-1004")
	tab.Click("label", "Run it on a schedule")
	tab.Fill(consoleField("schedule"), "weekly-status")
	tab.inspect("skill")
	tab.Click("button", "Make the schedule")
	tab.Click("button", "Run now")
	tab.accept()
	tab.See("Succeeded")
	tab.Click("button", "Pause")
	tab.See("Resume")
	tab.inspect("schedule")
	tab.Click(".back")
	tab.See("0 9 * * MON", "Last run")
	tab.inspect("schedules")
	assert.Equal(t, alice.ID, rig.List[core.Schedule](alice, "/api/schedules")[0].PausedBy)
}

// consoleTeach has a model look up balances until that is a skill, and returns its first replay.
func consoleTeach(clerk rig.Person) (task core.Task) {
	n := 1000
	rig.Until(clerk.T, "a replay", func() bool {
		n++
		task = clerk.Ask(fmt.Sprintf("Show the balance of A-%d", n), modeltest.Call("bank__get_balance", fmt.Sprintf(`{"account":"A-%d"}`, n)), modeltest.Say("Here it is."))
		return clerk.Await(task, core.StatusSucceeded).Route == core.RouteSkill
	})
	return task
}

func consoleLearned(t *testing.T, d consoleDesk) {
	alice, _ := d.Pair(t)
	replay := consoleTeach(alice)
	posted := alice.Ask("Post the memo M-17", modeltest.Call("bank__post_entry", `{"memo":"M-17"}`), modeltest.Say("Posted."))
	alice.Decide(posted, core.KindConfirm, core.DecisionApprove)
	alice.Await(posted, core.StatusSucceeded)

	admin := d.open(d.Admin(t), "/tasks/"+posted.ID)
	admin.Click("button", "Draft a skill")
	admin.Click(".back", "Skills")
	admin.See("Drafts to review", "By day")
	assert.Equal(t, "2 2 2", browser.Eval[string](admin.Page,
		`[".totals dd", ".bars span", ".columns > span"].map(part => document.querySelector(part).innerText).join(" ")`), "one replay saves both of the model's turns")
	admin.inspect("skills-learned")
	admin.Click("td a", "Review")
	admin.See("What it rests on", "bank.post_entry")
	admin.inspect("draft")
	admin.Click("button", "Activate")
	admin.accept()
	admin.See("Active", "Dry run")

	tab := d.open(alice, "/tasks/"+replay.ID)
	tab.Click("button", "This was wrong")
	tab.accept()
	tab.See("its skill is suspended")
	assert.NotEqual(t, core.SkillActive, rig.Get[core.Listing](d.Admin(t), "/api/skills/"+replay.Skill).Status)
}

func consoleAdmin(t *testing.T, d consoleDesk) {
	admin := d.Admin(t)
	tab := d.open(admin, "/admin")
	tab.See("Healthy", "<b>Also mail the books")
	tab.inspect("sources")
	tab.Click("button", "Accept this definition")
	tab.See("No tool is new or changed.")

	tab.Click(".tabs a", "Users")
	tab.Click("button", "Add a user")
	tab.Fill(consoleField("user"), "auditor-ana")
	tab.Fill(consoleField("roles"), "auditor，finance")
	tab.Fill(consoleField("namespaces"), rig.Finance)
	tab.inspect("user-new")
	tab.accept()
	tab.See("It is shown only this once.")
	ana := rig.Person{Key: strings.TrimSpace(browser.Eval[string](tab.Page, `document.querySelector("dialog pre").innerText`)), T: t, Service: d.Service}
	assert.Equal(t, []string{"auditor", "finance"}, rig.Get[core.Principal](ana, "/api/me").Roles)
	tab.Press(kb.Escape)
	tab.Until(`!document.querySelector("dialog") && document.activeElement.innerText.includes("Add a user")`)
	tab.inspect("users")
	tab.Click("td button", "Keys")
	tab.See("Rotate")
	tab.inspect("keys")
	tab.Press(kb.Escape)

	tab.Click(".tabs a", "Quotas")
	tab.Click("button", "Set a quota")
	tab.Fill(consoleField("namespace"), rig.Finance)
	tab.Fill(consoleField("daily_tool_calls"), "9007199254740993")
	tab.Fill(consoleField("max_concurrent_sessions"), "50")
	tab.accept()
	tab.See("9007199254740993")
	assert.EqualValues(t, 9007199254740993, *rig.List[core.Quota](admin, "/api/admin/quota")[0].DailyCalls)
	tab.inspect("quotas")

	tab.Click(".tabs a", "Kill switch")
	tab.See("No kill switch is on.")
	tab.choose(consoleField("source"), "bank")
	tab.Click("button", "Stop calls now")
	tab.See("A kill switch is on, and the calls under it are held.", "Turn off")
	task := ana.Run(`{"id": "balance", "tool": "bank.get_balance", "args": {"account": "A-77"}}`)
	assert.Equal(t, core.StatusPaused, task.Status)
	tab.inspect("killswitch")
	tab.Click("button", "Turn off")
	tab.accept()
	ana.Await(task, core.StatusSucceeded)

	auditor := d.open(ana, "/admin")
	auditor.Click("button", "Verify the log")
	auditor.See("The log passed its check.")
	assert.Equal(t, 1, auditor.count(".tabs a"), "an auditor has only the log")
	auditor.Fill(consoleField("value"), "a-77")
	auditor.Press(kb.Enter)
	auditor.Until(`location.search === "?value=a-77" && document.querySelector("tbody") &&
		[...document.querySelectorAll("tbody tr")].every(row => row.innerText.includes("bank.get_balance"))`)
	auditor.inspect("audit")
}
