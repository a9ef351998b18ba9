package api

import (
	"context"
	"net/http"

	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/store"
)

type userKey struct {
	ByID
	ByName
}

func (s *server) userRoutes() {
	route(s, operation(http.MethodGet, "/api/me", "getMe", "Get the user behind your key, as narrowed by it"),
		func(_ context.Context, caller core.Principal, _ *struct{}) (core.Principal, error) {
			return caller, nil
		})

	route(s, creation("/api/admin/users", "createUser", "Create a user, with their first key"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body auth.NewUser }) (auth.Enrolled, error) {
			return s.Users.CreateUser(ctx, caller, in.Body)
		})

	route(s, operation(http.MethodGet, "/api/admin/users", "listUsers", "List the users that you manage"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[core.User], error) {
			return s.Users.Users(ctx, caller, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/admin/users/{id}", "getUser", "Get a user"),
		func(ctx context.Context, caller core.Principal, in *ByID) (core.User, error) {
			return s.Users.User(ctx, caller, in.ID)
		})

	route(s, operation(http.MethodPatch, "/api/admin/users/{id}", "changeUser", "Change a user's roles or namespaces, or disable them"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Body auth.UserChange
		}) (core.User, error) {
			return s.Users.UpdateUser(ctx, caller, in.ID, in.Body)
		})

	route(s, operation(http.MethodGet, "/api/admin/users/{id}/keys", "listKeys", "List a user's keys"),
		func(ctx context.Context, caller core.Principal, in *pagedByID) (core.Page[core.Key], error) {
			keys, err := s.Users.Keys(ctx, caller, in.ID)
			return store.PageOf(keys, in.paging(), func(key core.Key) string { return key.ID }), err
		})

	route(s, creation("/api/admin/users/{id}/keys", "createKey", "Give a user another key, which may hold less than they do"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Body auth.NewKey
		}) (auth.Issued, error) {
			return s.Users.CreateKey(ctx, caller, in.ID, in.Body)
		})

	route(s, operation(http.MethodPost, "/api/admin/users/{id}/keys/{name}/rotate", "rotateKey", "Replace a key's secret; a user's first key is named default"),
		func(ctx context.Context, caller core.Principal, in *userKey) (auth.Issued, error) {
			return s.Users.RotateKey(ctx, caller, in.ID, in.Name)
		})

	route(s, operation(http.MethodDelete, "/api/admin/users/{id}/keys/{name}", "revokeKey", "Revoke a key, and with it the rights of its open tasks"),
		func(ctx context.Context, caller core.Principal, in *userKey) (core.Key, error) {
			return s.Users.RevokeKey(ctx, caller, in.ID, in.Name)
		})
}
