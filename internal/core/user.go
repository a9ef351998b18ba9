package core

import (
	"slices"
	"strings"
	"time"
)

// Built-in roles. Any other name is the operator's own.
const (
	RoleAdmin    = "admin"
	RoleApprover = "approver"
	RoleAuditor  = "auditor"
	// RoleEveryone stands for every user where a role is granted something. Nobody holds it.
	RoleEveryone = "*"
)

// System is the actor of what Countersign does by itself. No user can have this id.
const System = "(system)"

// User is a person or a service.
type User struct {
	ID         string      `json:"id"`
	Roles      []string    `json:"roles"`
	Namespaces []Namespace `json:"namespaces"`
	Disabled   bool        `json:"disabled"`
}

// The ids of users that Agent-Core's headers made. No other user's id can hold a colon.
const (
	GuestPrefix = "guest:"
	AgentPrefix = "agent:"
)

// Guest reports whether nothing but their own word says who the user is.
func (u User) Guest() bool { return strings.HasPrefix(u.ID, GuestPrefix) }

// Reaches reports whether one of the user's namespaces is at or above namespace.
func (u User) Reaches(namespace Namespace) bool {
	return slices.ContainsFunc(u.Namespaces, func(own Namespace) bool { return own.Covers(namespace) })
}

// Holds reports whether the user may act as role in namespace.
func (u User) Holds(role string, namespace Namespace) bool {
	return !u.Disabled && slices.Contains(u.Roles, role) && u.Reaches(namespace)
}

// Oversees reports whether the user may see everything that happens in namespace.
func (u User) Oversees(namespace Namespace) bool {
	return u.Holds(RoleAdmin, namespace) || u.Holds(RoleAuditor, namespace)
}

// Controls reports whether the user may stop or remove what owner has in namespace: their own, or as an admin anyone's.
func (u User) Controls(owner string, namespace Namespace) bool {
	return u.ID == owner || u.Holds(RoleAdmin, namespace)
}

// Enter returns the namespace in which the user acts: the one asked for, or their first.
func (u User) Enter(asked Namespace) (Namespace, error) {
	switch {
	case asked == "" && len(u.Namespaces) > 0:
		return u.Namespaces[0], nil
	case asked == "":
		return "", Errorf(CodeForbidden, "this key reaches no namespace")
	case asked.Check() != nil:
		return "", asked.Check()
	case !u.Reaches(asked):
		return "", Errorf(CodeForbidden, "%s is not at or below one of your namespaces", asked)
	}
	return asked, nil
}

// MayAdminister reports why the user may not make decisions for namespace.
func (u User) MayAdminister(namespace Namespace) error {
	if err := namespace.Check(); err != nil || u.Holds(RoleAdmin, namespace) {
		return err
	}
	return Errorf(CodeForbidden, "this needs the role admin over %s", namespace)
}

// Scope narrows a key to less than its user holds. A nil list narrows nothing.
type Scope struct {
	Roles      []string    `json:"roles,omitzero" required:"false"`
	Namespaces []Namespace `json:"namespaces,omitzero" required:"false"`
	Tools      []string    `json:"tools,omitzero" required:"false" doc:"Globs over SOURCE.TOOL."`
}

// Narrows reports whether the scope takes anything away.
func (s Scope) Narrows() bool { return s.Roles != nil || s.Namespaces != nil || s.Tools != nil }

// Narrow returns what is left of user within the scope.
func (s Scope) Narrow(user User) User {
	if s.Roles != nil {
		user.Roles = Overlap(user.Roles, s.Roles)
	}
	if s.Namespaces == nil {
		return user
	}
	shared := []Namespace{}
	for _, allowed := range s.Namespaces {
		for _, own := range user.Namespaces {
			if deeper := allowed.Deeper(own); allowed.Related(own) && !slices.Contains(shared, deeper) {
				shared = append(shared, deeper)
			}
		}
	}
	user.Namespaces = shared
	return user
}

// Key describes an API key. The secret is never stored.
type Key struct {
	ID        string    `json:"id"`
	User      string    `json:"user"`
	Name      string    `json:"name"`
	Scope     Scope     `json:"scope"`
	Revoked   bool      `json:"revoked"`
	CreatedAt time.Time `json:"created_at"`
}

// Principal is an authenticated caller: a user, narrowed by the key that they presented.
type Principal struct {
	User
	KeyID string `json:"key_id"`
	Scope Scope  `json:"scope"`
}

// Rights are what a task's requester held when the task began. They are its upper bound.
type Rights struct {
	Roles []string `json:"-"`
	// Granted are globs over the tools that Roles held.
	Granted []string `json:"granted"`
	// KeyTools and SkillTools narrow Granted, unless they are nil.
	KeyTools   []string `json:"key_tools,omitzero"`
	SkillTools []string `json:"skill_tools,omitzero"`
}
