package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/notify"
	"countersign/internal/testkit/hooktest"
	"countersign/internal/testkit/rig"
)

// notified waits for so many deliveries that hold every one of texts, and returns the last.
func notified(t *testing.T, hook *hooktest.Server, times int, texts ...string) hooktest.Delivery {
	t.Helper()
	var found []hooktest.Delivery
	rig.Until(t, fmt.Sprint("a notification with ", texts), func() bool {
		found = slices.DeleteFunc(hook.Deliveries(), func(delivery hooktest.Delivery) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(delivery.Body, text) })
		})
		return len(found) >= times
	})
	return found[times-1]
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	hook, slack, dead, sibling := hooktest.New(t), hooktest.New(t), hooktest.New(t), hooktest.New(t)
	dead.Answer(hooktest.Hang)
	s := newLedger(t).Serve(`[[boundary.rules]]
		tool = "ledger.pay_invoice"
		when = "has(args.slow)"
		then = "approve"
		remind_every = "1s"
		escalate_after = "2s"
		escalate_to = "cfo"` + dead.Table() + hook.Table() + sibling.Table() + "namespace = \"org/acme/dept/hr\"\n" +
		fmt.Sprintf("[[notify]]\nurl = %q\nformat = \"slack\"\n", slack.URL))
	runScenarios(t, s, map[string]scenario{
		"a payment is told of from request to end, past a dead receiver": func(t *testing.T, s *rig.Service, alice, bob rig.Person) {
			task := alice.Run(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"memo": "<!channel>"}}`)
			request := bob.Request(task, core.KindApprove)
			opened := notified(t, hook, 1, core.NotifyOpened, request.ID)
			assert.True(t, opened.Signed)
			assert.Equal(t, s.URL()+"/requests/"+request.ID, opened.Data.URL)
			assert.Equal(t, request.Summary, opened.Data.Request.Summary)
			assert.NotContains(t, opened.Body, request.Digest)
			assert.Contains(t, notified(t, slack, 1, request.ID).Body, "&lt;!channel&gt;")

			bob.Decide(task, core.KindApprove, core.DecisionApprove)
			assert.Equal(t, core.RequestApproved, notified(t, hook, 1, core.NotifyClosed, request.ID).Data.Request.Status)
			assert.Equal(t, s.URL()+"/tasks/"+task.ID, notified(t, hook, 1, "task.succeeded", task.ID).Data.URL)
			assert.Len(t, slices.DeleteFunc(hook.Deliveries(), func(d hooktest.Delivery) bool { return !strings.Contains(d.Body, task.ID) }), 3)
			assert.Empty(t, sibling.Deliveries())
		},
		"reminders and an escalation are told of": func(t *testing.T, s *rig.Service, alice, bob rig.Person) {
			s.User(t, "dana", rig.Finance, "cfo")
			task := alice.Run(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"slow": true}}`)
			request := bob.Request(task, core.KindApprove)
			assert.Contains(t, notified(t, hook, 1, core.NotifyEscalated, request.ID).Data.Text, "now waits for 1 with the role approver or cfo")
			notified(t, slack, 1, "Reminder: ", request.ID)
			bob.Decide(task, core.KindApprove, core.DecisionReject)
			notified(t, hook, 1, "task.rejected", task.ID)
		},
		"a denial for a secret does not pass it on": func(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
			task := alice.Run(fmt.Sprintf(`{"id": "post", "tool": "ledger.post_entry", "args": {"memo": %q}}`, slack.URL))
			require.Equal(t, core.StatusDenied, task.Status)
			assert.NotContains(t, notified(t, hook, 1, "task.denied", task.ID).Body, slack.URL)
		},
		"a notification outlives kill -9 in the middle of its delivery": func(t *testing.T, s *rig.Service, alice, _ rig.Person) {
			hook.Answer(hooktest.Hang)
			task := alice.Run(balanceStep)
			first := notified(t, hook, 1, task.ID)
			s.Kill()
			hook.Answer(nil)
			s.Start()
			again := notified(t, hook, 2, task.ID)
			assert.Equal(t, first.ID, again.ID)
			assert.True(t, again.Signed)
		},
		"admins see and test receivers, and never their URLs": func(t *testing.T, s *rig.Service, alice, _ rig.Person) {
			admin := s.Admin(t)
			alice.Refused(http.StatusForbidden, "admin", http.MethodGet, "/api/admin/notifications", nil)
			assert.Empty(t, rig.List[notify.ReceiverReport](s.User(t, "local", rig.Finance, core.RoleAdmin), "/api/admin/notifications"))
			reports := rig.List[notify.ReceiverReport](admin, "/api/admin/notifications")
			require.Len(t, reports, 4)
			id := reports[slices.IndexFunc(reports, func(r notify.ReceiverReport) bool { return r.Format == "slack" })].ID
			assert.Equal(t, "It was delivered.\n", admin.CLI("notifications", "test", id).Out)

			slack.Answer(func(w http.ResponseWriter, r *http.Request) {
				http.Error(w, "no_service "+r.URL.Path, http.StatusNotFound)
			})
			defer slack.Answer(nil)
			failed := admin.CLI("notifications", "test", id)
			assert.Equal(t, 1, failed.Code)
			assert.Contains(t, failed.Err, "HTTP 404 no_service")
			assert.NotContains(t, failed.Err+admin.CLI("notifications", "--json").Out+s.Log(), "0123456789token")
		},
	})
}
