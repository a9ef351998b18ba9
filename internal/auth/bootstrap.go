package auth

import (
	"cmp"
	"context"
	"errors"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// AdminID is the user that the first start creates.
	AdminID = "admin"
	// AdminKeyVariable chooses that user's key.
	AdminKeyVariable = "COUNTERSIGN_ADMIN_KEY"
	minChosenKey     = 16
	chosenSetting    = "chosen_admin_key"
)

// Operator acts for whoever can open the database directly, as `init` and `demo` do.
var Operator = core.Principal{User: core.User{ID: core.System, Roles: []string{core.RoleAdmin}, Namespaces: []core.Namespace{core.Everywhere}}}

// Bootstrap creates the admin at the first start, with the chosen key or one that it passes to keep.
// Later, a chosen key that is new restores the admin, which is how a lost key is replaced. One that
// has been used before does nothing, so that a restart never undoes a rotation.
func (s *Service) Bootstrap(ctx context.Context, chosen string, keep func(secret string) error) error {
	if chosen != "" && len(chosen) < minChosenKey {
		return core.Errorf(core.CodeInvalid, "%s must have at least %d characters", AdminKeyVariable, minChosenKey)
	}
	return s.store.Govern(ctx, func(tx *store.Tx) error {
		admin := Operator.User
		admin.ID = AdminID
		used, err := tx.Setting(ctx, chosenSetting+hash(chosen))
		if err != nil {
			return err
		}
		switch _, err = tx.User(ctx, AdminID); {
		case errors.Is(err, store.ErrMissing):
			err = tx.AddUser(ctx, admin)
		case err != nil || chosen == "" || used != "":
			return err
		default:
			tx.UpdateUser(admin)
		}
		if err != nil {
			return err
		}
		auditUser(tx, Operator, "user.bootstrapped", admin, store.Detail{"chosen": chosen != ""})
		secret := cmp.Or(chosen, newSecret())
		if _, err := putKey(ctx, tx, admin.ID, defaultKey, nil, secret); err != nil {
			return err
		}
		if chosen != "" {
			tx.SetSetting(chosenSetting+hash(chosen), "used")
			return nil
		}
		// Before the commit: a key that is stored but was never written down would lock everyone out.
		return keep(secret)
	})
}
