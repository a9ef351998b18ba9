package core

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// namespace draws from names of which one begins with the other.
func (d dice) namespace() Namespace {
	var parts []string
	for range d.IntN(4) {
		parts = append(parts, d.pick("fin", "finance"))
	}
	if parts == nil {
		return Everywhere
	}
	return Namespace(strings.Join(parts, "/"))
}

func segments(n Namespace) []string {
	if n == Everywhere {
		return nil
	}
	return strings.Split(string(n), "/")
}

func TestNamespacesCoverByWholeSegments(t *testing.T) {
	d := newDice()
	for range trials {
		a, b, other := d.namespace(), d.namespace(), d.namespace()
		upper, lower := segments(a), segments(b)
		require.Equal(t, len(upper) <= len(lower) && slices.Equal(upper, lower[:len(upper)]), a.Covers(b), "%s over %s", a, b)
		require.Equal(t, other.Covers(a) && other.Covers(b), other.Covers(Above([]Namespace{a, b})), "%s over %s and %s", other, a, b)
	}
}

func TestNamesAndNamespacesAreChecked(t *testing.T) {
	for _, good := range []Namespace{"*", "org/acme", "部门/财务", "user/zoë@acme.example"} {
		assert.NoError(t, good.Check())
	}
	for _, bad := range []Namespace{"", "/org", "org/", "org//a", "org/*", "org/../hr", "org a", "org\n", Namespace(strings.Repeat("a", 256))} {
		assert.Equal(t, CodeInvalid, CodeOf(bad.Check()), bad)
	}
	for _, bad := range []string{"", System, RoleEveryone, "../admin", "a b", "a\n", "a\u202e"} {
		assert.Equal(t, CodeInvalid, CodeOf(CheckName("user id", bad)), bad)
	}
}

func TestANarrowedUserHoldsWhatBothUserAndScopeDo(t *testing.T) {
	d := newDice()
	role := func() string { return d.pick(RoleAdmin, RoleApprover, "finance") }
	for range trials {
		user := User{Roles: []string{role(), role()}, Namespaces: []Namespace{d.namespace(), d.namespace()}}
		scope := Scope{Roles: []string{role(), role()}, Namespaces: []Namespace{d.namespace(), d.namespace()}}
		asked, where := role(), d.namespace()
		both := user.Holds(asked, where) && User{Roles: scope.Roles, Namespaces: scope.Namespaces}.Holds(asked, where)
		require.Equal(t, both, scope.Narrow(user).Holds(asked, where), "%v within %v, as %s in %s", user, scope, asked, where)
		require.Equal(t, user, Scope{}.Narrow(user))
		require.False(t, Scope{Roles: []string{}}.Narrow(user).Holds(asked, where), "an empty list takes everything away")
	}
}

func TestWhoDecides(t *testing.T) {
	person := func(id string, namespace Namespace, roles ...string) User {
		return User{ID: id, Roles: roles, Namespaces: []Namespace{namespace}}
	}
	alice, bob, gone := person("alice", "org/fin", RoleApprover), person("bob", "org", RoleApprover), person("gone", "org", RoleApprover)
	gone.Disabled = true
	approvers, requester := Audience{Roles: []string{RoleApprover}, Namespace: "org/fin"}, Audience{Namespace: "org/fin"}
	assert.True(t, requester.Admits(alice, "alice"))
	assert.False(t, requester.Admits(bob, "alice"))
	for _, voter := range []User{alice, gone, person("admin", "*", RoleAdmin), person("below", "org/fin/ap", RoleApprover), person("beside", "org/hr", RoleApprover)} {
		assert.True(t, Consent{Audience: approvers, Quorum: 1, Voters: []User{voter, bob}}.Stands("alice"), voter.ID)
		assert.False(t, Consent{Audience: approvers, Quorum: 2, Voters: []User{voter, bob}}.Stands("alice"), voter.ID)
	}
}
