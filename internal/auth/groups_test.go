package auth

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
)

func TestGroupsAddUpUnlessTheyWouldOverreach(t *testing.T) {
	mapped := []config.Group{
		{Name: "payables", Roles: []string{"finance"}, Namespaces: []core.Namespace{"acme/finance"}},
		{Name: "controllers", Roles: []string{"approver"}, Namespaces: []core.Namespace{"acme/finance"}},
		{Name: "hr", Namespaces: []core.Namespace{"acme/hr"}},
		{Name: everyone, Roles: []string{"staff"}},
	}
	user, leftOut := grant(mapped, []string{"hr", "controllers", "payables", "unmapped"})
	assert.Equal(t, core.User{Roles: []string{"finance", "approver", "staff"}, Namespaces: []core.Namespace{"acme/finance"}}, user)
	assert.Equal(t, []string{"hr"}, leftOut, "it would have made them an approver in HR")

	user, leftOut = grant(mapped, []string{"hr"})
	assert.Equal(t, core.User{Roles: []string{"staff"}, Namespaces: []core.Namespace{"acme/hr"}}, user)
	assert.Empty(t, leftOut)

	user, _ = grant(mapped, nil)
	assert.Empty(t, user.Namespaces)
}

func TestNoRoleIsHeldWhereNoGroupGivesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	roles, namespaces := []string{"admin", "approver", "finance"}, []core.Namespace{"*", "a", "a/b", "a/c", "d"}
	for range 2000 {
		var mapped []config.Group
		var memberOf []string
		for i := range 5 {
			first := random.IntN(len(roles))
			mapped = append(mapped, config.Group{
				Name: fmt.Sprint(i), Roles: roles[first : first+random.IntN(2)], Namespaces: []core.Namespace{namespaces[random.IntN(len(namespaces))]},
			})
			memberOf = append(memberOf, fmt.Sprint(random.IntN(8)))
		}
		user, _ := grant(mapped, memberOf)
		for _, role := range roles {
			for _, namespace := range namespaces {
				given := slices.ContainsFunc(mapped, func(group config.Group) bool {
					return slices.Contains(memberOf, group.Name) && core.User{Roles: group.Roles, Namespaces: group.Namespaces}.Holds(role, namespace)
				})
				require.False(t, user.Holds(role, namespace) && !given, "%s over %s from %v of %v", role, namespace, memberOf, mapped)
			}
		}
	}
}
