package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

func usersPath(p rig.Person, rest string) string { return "/api/admin/users/" + p.ID + rest }

func usersLockedOut(p rig.Person) {
	p.T.Helper()
	p.Refused(http.StatusUnauthorized, "not valid", http.MethodGet, "/api/me", nil)
}

func usersRotate(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	admin, task, old := s.Admin(t), alice.Run(payStep), alice
	alice.Key = rig.Post[auth.Issued](admin, usersPath(alice, "/keys/default/rotate"), nil).Secret
	usersLockedOut(old)
	assert.NotContains(t, asJSON(t, rig.List[any](admin, usersPath(alice, "/keys"))), core.KeyPrefix)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
}

func usersDisable(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	admin, task := s.Admin(t), alice.Run(payStep)
	request := bob.Request(task, core.KindApprove)
	admin.Do(http.MethodPatch, usersPath(alice, ""), `{"disabled": true}`)
	usersLockedOut(alice)
	// The task may have been ended before the vote, or be ended by it.
	bob.Try(http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})
	admin.Await(task, core.StatusDenied)
	assert.Empty(t, sentBy(s.Ledger, alice, "pay_invoice"))

	admin.Do(http.MethodPatch, usersPath(alice, ""), `{"disabled": false}`)
	assert.Equal(t, []string{"finance"}, rig.Get[core.Principal](alice, "/api/me").Roles)
	admin.Refused(http.StatusConflict, "only admin", http.MethodPatch, usersPath(admin, ""), `{"disabled": true}`)
}

func usersNarrowed(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	admin, reader := s.Admin(t), alice
	reader.Key = rig.Post[auth.Issued](admin, usersPath(alice, "/keys"), `{"name": "reader", "roles": ["finance", "admin"], "namespaces": ["*"], "tools": ["ledger.get_*"]}`).Secret
	assert.Equal(t, core.User{ID: alice.ID, Roles: []string{"finance"}, Namespaces: []core.Namespace{rig.Finance}}, rig.Get[core.Principal](reader, "/api/me").User,
		"a key never holds more than its user")
	assert.Equal(t, core.StatusSucceeded, reader.Run(balanceStep).Status)
	reader.Refused(http.StatusUnprocessableEntity, "you have no tool", http.MethodPost, "/api/tasks", tasks.Submission{Plan: rig.Plan(postStep)})
	request := alice.Request(alice.Submit(tasks.Submission{Plan: rig.Plan(postStep)}), core.KindConfirm)
	reader.Refused(http.StatusForbidden, "narrowed", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})

	admin.Refused(http.StatusConflict, "already has a key", http.MethodPost, usersPath(alice, "/keys"), `{"name": "reader"}`)
	admin.Do(http.MethodDelete, usersPath(alice, "/keys/reader"), nil)
	usersLockedOut(reader)
	admin.Refused(http.StatusNotFound, "no key named", http.MethodPost, usersPath(alice, "/keys/reader/rotate"), nil)
	admin.Refused(http.StatusConflict, "rotate it instead", http.MethodDelete, usersPath(admin, "/keys/default"), nil)

	// An admin's key that is narrowed to some tools must not be able to mint one that is not.
	carol := s.User(t, "carol", rig.Finance, core.RoleAdmin, "finance")
	carol.Key = rig.Post[auth.Issued](admin, usersPath(carol, "/keys"), `{"name": "reader", "tools": ["ledger.get_*"]}`).Secret
	carol.Refused(http.StatusForbidden, "narrowed", http.MethodPost, usersPath(carol, "/keys"), `{"name": "wider"}`)
	carol.Refused(http.StatusForbidden, "narrowed", http.MethodPost, usersPath(carol, "/keys/default/rotate"), nil)
	carol.Refused(http.StatusForbidden, "narrowed", http.MethodPost, "/api/admin/users", auth.NewUser{ID: "wider", Namespaces: []core.Namespace{rig.Finance}})
}

func usersDelegated(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	const hr = "org/acme/dept/hr"
	admin, clerk := s.User(t, "hradmin", hr, core.RoleAdmin), s.User(t, "clerk", hr+"/payroll")
	admin.Do(http.MethodPatch, usersPath(clerk, ""), `{"roles": ["payroll"]}`)
	admin.Refused(http.StatusForbidden, "admin over "+rig.Finance, http.MethodPatch, usersPath(clerk, ""), auth.UserChange{Namespaces: []core.Namespace{rig.Finance}})
	admin.Refused(http.StatusForbidden, "admin over *", http.MethodPost, "/api/admin/users", `{"id": "mole", "namespaces": ["*"]}`)
	admin.Refused(http.StatusNotFound, "no user", http.MethodPost, usersPath(alice, "/keys/default/rotate"), nil)
	for _, user := range rig.List[core.User](admin, "/api/admin/users?limit=1") {
		assert.True(t, core.Namespace(hr).Covers(user.Namespaces[0]), user.ID)
	}
}

func usersRefusals(t *testing.T, s *rig.Service, _, _ rig.Person) {
	admin := s.Admin(t)
	admin.Refused(http.StatusConflict, "letter case", http.MethodPost, "/api/admin/users", `{"id": "ADMIN", "namespaces": ["*"]}`)
	for says, body := range map[string]string{
		"not a valid user id": `{"id": "(system)", "namespaces": ["*"]}`,
		"not a valid role":    `{"id": "zoe", "roles": ["*"], "namespaces": ["*"]}`,
		"not a namespace":     `{"id": "zoe", "namespaces": ["org/"]}`,
		"body.namespaces":     `{"id": "zoe", "namespaces": []}`,
	} {
		admin.Refused(http.StatusUnprocessableEntity, says, http.MethodPost, "/api/admin/users", body)
	}
}
