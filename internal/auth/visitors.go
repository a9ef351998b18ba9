package auth

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/singleflight"
	"golang.org/x/text/unicode/norm"

	"countersign/internal/core"
	"countersign/internal/memoria"
	"countersign/internal/store"
)

const (
	// visitKey names the key behind a visitor's tasks. Nobody is told its secret.
	visitKey = "visit"
	// vouchLife is how long Memoria's word is taken before it is asked again.
	vouchLife = 30 * time.Second
	maxGuests = 1000
	maxTag    = 64
)

// Visitors admits callers in the two ways that Agent-Core does: by an agent's id and key, and by a bare tag.
// Those who are no users here become users under a prefix that no other name can have.
type Visitors struct {
	*Service
	// memoria is nil if there is none.
	memoria *memoria.Client
	vouched *expirable.LRU[string, struct{}]
	placing singleflight.Group
}

// NewVisitors returns Visitors. client may be nil.
func NewVisitors(users *Service, client *memoria.Client) *Visitors {
	return &Visitors{Service: users, memoria: client, vouched: expirable.NewLRU[string, struct{}](10*maxGuests, nil, vouchLife)}
}

var errBadAgent = core.Errorf(core.CodeUnauthenticated, "x-agent-id and x-agent-key are not a valid pair")

// Agent returns the user whose key it is, or else the agent whom Memoria knows by it.
func (v *Visitors) Agent(ctx context.Context, id, key, from string) (core.Principal, error) {
	refuse := func(note string) (core.Principal, error) {
		return core.Principal{}, v.refuse(ctx, from, key, store.Detail{"method": "agent", "note": note, "user": core.Shorten(id, 200)}, errBadAgent)
	}
	switch caller, err := v.store.Principal(ctx, hash(key)); {
	case err == nil && caller.ID == id && !caller.Disabled:
		return caller, nil
	case err == nil:
		return refuse("the key is another user's, or its user is disabled")
	case !errors.Is(err, store.ErrMissing):
		return caller, err
	case v.memoria == nil || key == "" || strings.HasPrefix(key, core.KeyPrefix) || core.CheckName("agent", id) != nil:
		return refuse("unknown key")
	}
	visitor, pair := store.Visitor{UserID: core.AgentPrefix + id}, core.Digest(id, key)
	if _, fresh := v.vouched.Get(pair); !fresh {
		allowed, err := v.memoria.Allowed(ctx, memoria.Agent{ID: id, Key: key})
		if visitor.Allowed = usable(allowed, true); errors.Is(err, memoria.ErrBadIdentity) || err == nil && len(visitor.Allowed) == 0 {
			return refuse("Memoria refused the key, or allows it no namespace")
		} else if err != nil {
			v.log.Warn("Memoria could not check an agent's key", "error", strings.ReplaceAll(err.Error(), key, core.Masked))
			return core.Principal{}, core.Unavailable("Memoria, which checks this key, cannot be reached")
		}
		if err := v.enter(ctx, visitor); err != nil {
			return core.Principal{}, err
		}
		v.vouched.Add(pair, struct{}{})
	}
	return v.principal(ctx, visitor.UserID)
}

// Guest returns the guest with a tag, who is registered at first sight. Nothing proves who they are.
func (v *Visitors) Guest(ctx context.Context, tag string) (core.Principal, error) {
	tag = strings.ToLower(norm.NFKC.String(tag))
	if core.CheckName("tag", tag) != nil || len(tag) > maxTag {
		return core.Principal{}, core.Errorf(core.CodeUnauthenticated, "x-user-tag must be up to %d bytes of letters, digits and _ . @ + -", maxTag)
	}
	id := core.GuestPrefix + tag
	if _, fresh := v.vouched.Get(id); !fresh {
		// An app's first requests come together, and a second registration would void the first one's badge.
		if _, err, _ := v.placing.Do(id, func() (any, error) { return nil, v.placeGuest(context.WithoutCancel(ctx), id, tag) }); err != nil {
			return core.Principal{}, err
		}
		v.vouched.Add(id, struct{}{})
	}
	return v.principal(ctx, id)
}

func (v *Visitors) placeGuest(ctx context.Context, id, tag string) error {
	visitor, err := v.store.Visitor(ctx, id)
	if errors.Is(err, store.ErrMissing) {
		var guests int
		if guests, err = v.store.Guests(ctx); guests >= maxGuests {
			err = core.Errorf(core.CodeForbidden, "there are %d guests, which is the limit; ask an admin for a key", maxGuests)
		}
	}
	if err != nil {
		return err
	}
	visitor.UserID = id
	home := core.Namespace("guest/" + strings.ReplaceAll(tag, "+", "_"))
	if v.memoria != nil {
		if err := v.askAbout(ctx, &visitor, tag, home); err != nil {
			v.log.Warn("Memoria could not say where a guest belongs, so they stay where they were", "guest", id, "error", err)
		}
	}
	if len(visitor.Allowed) == 0 {
		visitor.Allowed = []core.Namespace{home}
	}
	return v.enter(ctx, visitor)
}

// askAbout registers a guest under a name of their own, lest a tag take over one of Memoria's agents.
func (v *Visitors) askAbout(ctx context.Context, visitor *store.Visitor, tag string, home core.Namespace) (err error) {
	agent := "countersign-guest-" + tag
	if visitor.Badge == "" {
		if visitor.Badge, err = v.memoria.Register(ctx, agent, tag, home); err != nil {
			return err
		}
	}
	allowed, err := v.memoria.Allowed(ctx, memoria.Agent{ID: agent, Key: visitor.Badge})
	if err != nil && !errors.Is(err, memoria.ErrBadIdentity) {
		return err
	}
	visitor.Allowed = usable(allowed, false)
	return nil
}

func usable(allowed []core.Namespace, everywhereToo bool) []core.Namespace {
	return slices.DeleteFunc(allowed, func(namespace core.Namespace) bool {
		return namespace.Check() != nil || namespace == core.Everywhere && !everywhereToo
	})
}

// enter creates a visitor's user, or gives them Memoria's namespaces if those have changed.
func (v *Visitors) enter(ctx context.Context, visitor store.Visitor) error {
	known, err := v.store.Visitor(ctx, visitor.UserID)
	if err != nil && !errors.Is(err, store.ErrMissing) {
		return err
	} else if err == nil && known.Badge == visitor.Badge && slices.Equal(known.Allowed, visitor.Allowed) {
		return nil
	}
	return v.store.Govern(ctx, func(tx *store.Tx) error {
		user, err := tx.User(ctx, visitor.UserID)
		before := user
		switch user.Namespaces = visitor.Allowed; {
		case errors.Is(err, store.ErrMissing):
			user.ID, user.Roles = visitor.UserID, []string{}
			if err = tx.AddUser(ctx, user); err == nil {
				auditUser(tx, Operator, "user.created", user, store.Detail{})
				_, err = putKey(ctx, tx, user.ID, visitKey, &core.Scope{}, newSecret())
			}
		case err == nil && !slices.Equal(known.Allowed, visitor.Allowed):
			tx.UpdateUser(user)
			auditUser(tx, Operator, "user.changed", user, store.Detail{"before": before, "issuer": "memoria"})
		}
		tx.PutVisitor(visitor)
		return err
	})
}

func (v *Visitors) principal(ctx context.Context, id string) (core.Principal, error) {
	caller, err := v.store.PrincipalByKeyName(ctx, id, visitKey)
	if errors.Is(err, store.ErrMissing) || err == nil && caller.Disabled {
		return core.Principal{}, core.Errorf(core.CodeUnauthenticated, "an admin has shut %s out", id)
	}
	return caller, err
}
