package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// NewUser describes a user to create.
type NewUser struct {
	ID         string           `json:"id"`
	Roles      []string         `json:"roles,omitempty" maxItems:"100"`
	Namespaces []core.Namespace `json:"namespaces" minItems:"1" maxItems:"100" doc:"The first is where the user's tasks run by default."`
}

// UserChange holds what to change of a user. What is absent stays.
type UserChange struct {
	Roles      []string         `json:"roles,omitzero" required:"false" maxItems:"100"`
	Namespaces []core.Namespace `json:"namespaces,omitzero" required:"false" minItems:"1" maxItems:"100"`
	Disabled   *bool            `json:"disabled,omitempty"`
}

// Enrolled is a new user with their first key.
type Enrolled struct {
	core.User
	Key string `json:"key" doc:"Shown only this once."`
}

// CreateUser adds a user within the caller's namespaces.
func (s *Service) CreateUser(ctx context.Context, caller core.Principal, wanted NewUser) (Enrolled, error) {
	user := core.User{ID: wanted.ID, Roles: append([]string{}, wanted.Roles...), Namespaces: wanted.Namespaces}
	if err := cmp.Or(core.CheckName("user id", user.ID), checkUser(caller, user)); err != nil {
		return Enrolled{}, err
	}
	if err := mayIssue(caller); err != nil {
		return Enrolled{}, err
	}
	secret := newSecret()
	return Enrolled{user, secret}, s.store.Govern(ctx, func(tx *store.Tx) error {
		if err := tx.AddUser(ctx, user); err != nil {
			return err
		}
		auditUser(tx, caller, "user.created", user, store.Detail{})
		_, err := putKey(ctx, tx, user.ID, defaultKey, nil, secret)
		return err
	})
}

// UpdateUser changes a user. Once it returns, no call is claimed on the rights that they had.
func (s *Service) UpdateUser(ctx context.Context, caller core.Principal, id string, change UserChange) (user core.User, err error) {
	err = s.store.Govern(ctx, func(tx *store.Tx) error {
		before, err := managed(ctx, tx.Reader, caller, id)
		if err != nil {
			return err
		}
		if user = before; change.Roles != nil {
			user.Roles = change.Roles
		}
		if change.Namespaces != nil {
			user.Namespaces = change.Namespaces
		}
		if change.Disabled != nil {
			user.Disabled = *change.Disabled
		}
		if err := checkUser(caller, user); err != nil {
			return err
		}
		tx.UpdateUser(user)
		auditUser(tx, caller, "user.changed", user, store.Detail{"before": before})
		return keepAnAdmin(ctx, tx, before)
	})
	return user, err
}

func keepAnAdmin(ctx context.Context, tx *store.Tx, changed core.User) error {
	governs := func(user core.User) bool { return user.Holds(core.RoleAdmin, core.Everywhere) }
	if !governs(changed) {
		return nil
	}
	admins, err := tx.UsersWithRole(ctx, core.RoleAdmin)
	if err == nil && !slices.ContainsFunc(admins, governs) {
		return core.Errorf(core.CodeConflict, "%s is the only admin over *; make another first", changed.ID)
	}
	return err
}

// Users lists those that the caller manages.
func (s *Service) Users(ctx context.Context, caller core.Principal, paging store.Paging) (core.Page[core.User], error) {
	return s.store.Users(ctx, caller.Namespaces, paging)
}

// User returns a user that the caller manages.
func (s *Service) User(ctx context.Context, caller core.Principal, id string) (core.User, error) {
	return managed(ctx, s.store.Reader, caller, id)
}

func managed(ctx context.Context, db store.Reader, caller core.Principal, id string) (core.User, error) {
	user, err := db.User(ctx, id)
	if errors.Is(err, store.ErrMissing) || err == nil && mayManage(caller, user) != nil {
		return core.User{}, core.Errorf(core.CodeNotFound, "there is no user %.128q", id)
	}
	return user, err
}

func mayManage(caller core.Principal, user core.User) error {
	for _, namespace := range user.Namespaces {
		if err := caller.MayAdminister(namespace); err != nil {
			return err
		}
	}
	return nil
}

func checkUser(caller core.Principal, user core.User) error {
	if len(user.Namespaces) == 0 {
		return core.Errorf(core.CodeInvalid, "a user needs at least one namespace")
	}
	if user.Guest() && len(user.Roles) > 0 {
		return core.Errorf(core.CodeInvalid, "a guest can hold no role, as nothing proves who they are; add them as a user")
	}
	for _, role := range user.Roles {
		if err := core.CheckName("role", role); err != nil {
			return err
		}
	}
	return mayManage(caller, user)
}

func auditUser(tx *store.Tx, caller core.Principal, action string, user core.User, detail store.Detail) {
	detail["user"] = user
	tx.Audit(store.Act{Actor: caller.ID, Action: action, Namespace: core.Above(user.Namespaces), Detail: detail})
}
