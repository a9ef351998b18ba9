package auth

import (
	"slices"

	"countersign/internal/config"
	"countersign/internal/core"
)

// everyone is the group of all who can sign in at the provider.
const everyone = "*"

// grant returns what a person's groups give them. A user holds each of their roles over all of their
// namespaces, so two groups together could give a role where neither does. Of two such groups the
// one that comes first in the file counts, and the other is returned in leftOut.
func grant(mapped []config.Group, memberOf []string) (user core.User, leftOut []string) {
	var taken []config.Group
	for _, group := range mapped {
		if group.Name != everyone && !slices.Contains(memberOf, group.Name) {
			continue
		}
		if together := append(slices.Clone(taken), group); overreach(together) {
			leftOut = append(leftOut, group.Name)
		} else {
			taken = together
		}
	}
	return union(taken), leftOut
}

func union(groups []config.Group) core.User {
	user := core.User{Roles: []string{}}
	for _, group := range groups {
		user.Roles, user.Namespaces = appendNew(user.Roles, group.Roles), appendNew(user.Namespaces, group.Namespaces)
	}
	return user
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func overreach(groups []config.Group) bool {
	all := union(groups)
	for _, role := range all.Roles {
		for _, namespace := range all.Namespaces {
			if !slices.ContainsFunc(groups, func(group config.Group) bool { return gives(group, role, namespace) }) {
				return true
			}
		}
	}
	return false
}

// gives reads a group with no namespaces as giving its roles wherever its member is.
func gives(group config.Group, role string, namespace core.Namespace) bool {
	return slices.Contains(group.Roles, role) && (len(group.Namespaces) == 0 || core.User{Namespaces: group.Namespaces}.Reaches(namespace))
}
