package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/examples"
	"countersign/internal/core"
	"countersign/internal/testkit/rig"
)

func TestLists(t *testing.T) {
	t.Parallel()
	s := rig.New(t)
	books := t.TempDir()
	s.Write("agent.toml", fmt.Sprintf("port = 0\n[[mcp_source]]\nname = \"ledger\"\ncommand = %q\nargs = [\"example\", \"ledger\", \"--dir\", %q]\nroles = [\"finance\"]\n", rig.Binary(t), books))
	s.Start()
	admin := s.Admin(t)
	admin.Do(http.MethodPost, "/api/admin/skills", string(examples.Skills()["pay-list"]))
	admin.Do(http.MethodPost, "/api/admin/skills/pay-list/install", `{"role": "finance"}`)
	exported := func(p rig.Person, task core.Task) [][]string {
		printed := p.CLI("tasks", "calls", task.ID, "--csv")
		require.Zero(p.T, printed.Code, printed.Err)
		text, marked := strings.CutPrefix(printed.Out, "\ufeff")
		require.True(p.T, marked)
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		require.NoError(p.T, err)
		return rows
	}

	t.Run("the example pays its rows and not its total, through kill -9", func(t *testing.T) {
		alice, bob := s.Pair(t)
		printed := alice.CLI("run", "--skill", "pay-list", "rows=@"+filepath.Join(rig.Root(), "examples/skills/pay-list.csv"), "--yes", "--detach")
		require.Zero(t, printed.Code, printed.Err)
		assert.Contains(t, printed.Err, "rows: 3 rows.")
		assert.Contains(t, printed.Err, "Row 5 is a total")
		task := core.Task{ID: strings.TrimSpace(printed.Out)}
		bob.Request(task, core.KindApprove)
		s.Crash()
		bob.Decide(task, core.KindApprove, core.DecisionApprove)
		alice.Await(task, core.StatusSucceeded)
		rows := exported(alice, task)
		require.Len(t, rows, 4)
		assert.Equal(t, []string{"call", "step", "tool", "status", "note", "args.amount", "args.currency", "args.invoice_id", "other_args", "result"}, rows[0])
		assert.Equal(t, []string{"2", "pay", "ledger.pay_invoice", "succeeded", "", "12680.40", "EUR", "INV-1007", ""}, rows[2][:9])
		s.User(t, "eve", rig.Finance, "finance").Refused(http.StatusNotFound, "no task", http.MethodGet, "/api/tasks/"+task.ID+"/calls.csv", nil)
	})

	t.Run("a plan's list is typed by its tools, and a doubt is settled by a flag", func(t *testing.T) {
		alice, _ := s.Pair(t)
		s.Write("fees.json", string(rig.Plan(`{"id": "post", "tool": "ledger.post_entry", "for_each": "params.fees",
			"args": {"account": "bank-eur", "amount": "{{ item.amount }}", "memo": "{{ item.memo }}"}}`)))
		s.Write("fees.CSV", "\ufeffBank fees;\r\n\r\nMemo;Amount\r\n007;-1.250\r\n=1+1;12,50\r\n")
		run := []string{"run", "--plan", "fees.json", "fees=@fees.CSV", "--yes", "--detach"}
		refused := alice.CLI(run...)
		assert.Equal(t, 2, refused.Code)
		assert.Contains(t, refused.Err, `fees.CSV: row 4, amount: "-1.250" could be`)
		assert.Empty(t, rig.List[core.Task](alice, "/api/tasks"))

		printed := alice.CLI(append(run, "--decimal", "comma")...)
		require.Zero(t, printed.Code, printed.Err)
		rows := exported(alice, alice.Await(core.Task{ID: strings.TrimSpace(printed.Out)}, core.StatusSucceeded))
		assert.Equal(t, []string{"-1250", "'007"}, rows[1][6:8])
		assert.Equal(t, []string{"12.50", "'=1+1"}, rows[2][6:8])
	})

	t.Run("an export runs over many pages", func(t *testing.T) {
		alice, _ := s.Pair(t)
		s.Write("look.json", string(rig.Plan(`{"id": "get", "tool": "ledger.get_balance", "for_each": "params.accounts", "args": {"account": "{{ item }}"}}`)))
		s.Write("accounts.csv", "Account\n"+strings.Repeat("bank-eur\n", 600))
		printed := alice.CLI("run", "--plan", "look.json", "accounts=@accounts.csv", "--detach")
		require.Zero(t, printed.Code, printed.Err)
		rows := exported(alice, alice.Await(core.Task{ID: strings.TrimSpace(printed.Out)}, core.StatusSucceeded))
		require.Len(t, rows, 601)
		assert.Equal(t, "600", rows[600][0])
	})
}
