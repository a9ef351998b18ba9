package skills

import (
	"cmp"
	"context"
	"errors"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

const cachedSkills = 1024

// Market publishes, installs and finds skills.
type Market struct {
	store  *store.Store
	policy *boundary.Policy
	// ready holds versions by NAME@VERSION. They never change, so it is never stale.
	ready   *lru.Cache[string, *Runnable]
	shelves *lru.Cache[core.Namespace, *shelf]
}

// NewMarket returns a Market.
func NewMarket(db *store.Store, policy *boundary.Policy) *Market {
	ready, _ := lru.New[string, *Runnable](cachedSkills)
	shelves, _ := lru.New[core.Namespace, *shelf](cachedShelves)
	return &Market{store: db, policy: policy, ready: ready, shelves: shelves}
}

func noSkill(name string) error {
	return core.Errorf(core.CodeNotFound, "there is no skill %.80q; `countersign skills` lists yours", name)
}

// Publish adds a version. The same document again changes nothing, and another under the same version is refused.
// A skill's first version sets its namespace, by default the publisher's first.
func (m *Market) Publish(ctx context.Context, caller core.Principal, text []byte, namespace core.Namespace) (listing core.Listing, err error) {
	skill, err := Parse(text)
	if err != nil {
		return listing, err
	}
	err = m.store.Govern(ctx, func(tx *store.Tx) error {
		latest, err := tx.Skill(ctx, skill.Name, 0)
		if err != nil && !errors.Is(err, store.ErrMissing) {
			return err
		}
		home, err := homeOf(caller, latest, namespace)
		if err != nil {
			return err
		}
		if listing, err = published(ctx, tx, skill, latest); listing.Name != "" || err != nil {
			return err
		}
		skill.Version = cmp.Or(skill.Version, latest.Version+1)
		listing = core.Listing{Skill: skill, Status: core.SkillActive, Namespace: home, PublishedBy: caller.ID, PublishedAt: tx.Now, Installs: []core.Install{}}
		if latest.Learned {
			listing, err = edit(tx, listing)
		} else {
			tx.AddSkill(listing)
		}
		audit(tx, caller, "skill.published", home, store.Detail{"skill": skill.Ref(), "document": skill})
		return err
	})
	return listing, err
}

func homeOf(caller core.Principal, latest core.Listing, asked core.Namespace) (core.Namespace, error) {
	if latest.Name == "" {
		home, err := caller.Enter(asked)
		return home, cmp.Or(err, caller.MayAdminister(home))
	}
	if caller.MayAdminister(latest.Namespace) != nil || asked != "" && asked != latest.Namespace {
		return "", core.Errorf(core.CodeConflict, "the name %s belongs to a skill of another namespace; choose another name", latest.Name)
	}
	return latest.Namespace, nil
}

// published returns the version that is skill already, if there is one.
func published(ctx context.Context, tx *store.Tx, skill core.Skill, latest core.Listing) (core.Listing, error) {
	if skill.Version > latest.Version || latest.Name == "" {
		return core.Listing{}, nil
	}
	stored, err := tx.Skill(ctx, skill.Name, skill.Version)
	if err != nil && !errors.Is(err, store.ErrMissing) {
		return core.Listing{}, err
	}
	numbered := skill
	numbered.Version = stored.Version
	switch {
	case core.JSONText(numbered) == core.JSONText(stored.Skill):
		return stored, nil
	case skill.Version == 0:
		return core.Listing{}, nil
	}
	return core.Listing{}, core.Errorf(core.CodeConflict, "%s is at version %d, and a published version never changes; give this one version %d, or none",
		skill.Name, latest.Version, latest.Version+1)
}

// Placement says for whom a skill is installed.
type Placement struct {
	Role      string         `json:"role" doc:"* is everyone."`
	Namespace core.Namespace `json:"namespace,omitempty" doc:"Here and below. By default, the deeper of the skill's and your first."`
	Version   int            `json:"version,omitempty" minimum:"0" maximum:"1000000" doc:"By default, the latest. It replaces any other version for that role and namespace."`
}

// Install grants a skill's tools and instructions to a role.
func (m *Market) Install(ctx context.Context, caller core.Principal, name string, to Placement) (core.Install, error) {
	return m.place(ctx, caller, name, to, func(tx *store.Tx, listing core.Listing, install core.Install) error {
		switch {
		case !m.policy.AllowsSkill(name):
			return core.Errorf(core.CodeForbidden, "%s is not in boundary.allowed_skills", name)
		case listing.Learned:
			return core.Errorf(core.CodeConflict, "%s is a learned skill, which grants nothing and needs no installing; activate or share it", name)
		case listing.Status != core.SkillActive:
			return core.Errorf(core.CodeConflict, "%s is %s; activate it first", listing.Ref(), listing.Status)
		case !listing.Namespace.Covers(install.Namespace):
			return core.Errorf(core.CodeForbidden, "%s can be installed only in %s and below", name, listing.Namespace)
		}
		for _, tool := range listing.Tools {
			if _, configured := m.policy.Source(core.SourceOf(tool)); !configured {
				return core.Errorf(core.CodeConflict, "%s needs the source %s, which is not in agent.toml", name, core.SourceOf(tool))
			}
		}
		tx.PutInstall(install)
		audit(tx, caller, "skill.installed", install.Namespace, store.Detail{"skill": listing.Ref(), "role": install.Role, "tools": listing.Tools})
		return nil
	})
}

// Uninstall takes a skill from a role. Once it returns, no call is claimed on what it granted.
func (m *Market) Uninstall(ctx context.Context, caller core.Principal, name string, from Placement) (core.Install, error) {
	return m.place(ctx, caller, name, from, func(tx *store.Tx, _ core.Listing, install core.Install) error {
		removed, err := tx.RemoveInstall(ctx, install)
		if err == nil && !removed {
			return core.Errorf(core.CodeNotFound, "%s is not installed for the role %s in %s", name, install.Role, install.Namespace)
		}
		audit(tx, caller, "skill.uninstalled", install.Namespace, store.Detail{"skill": name, "role": install.Role})
		return err
	})
}

func (m *Market) place(ctx context.Context, caller core.Principal, name string, where Placement, change func(*store.Tx, core.Listing, core.Install) error) (install core.Install, err error) {
	if err := core.CheckName("role", where.Role); err != nil && where.Role != core.RoleEveryone {
		return install, err
	}
	err = m.store.Govern(ctx, func(tx *store.Tx) error {
		listing, err := browsable(ctx, tx.Reader, caller, name, where.Version)
		if err != nil {
			return err
		}
		own := caller.Namespaces[slices.IndexFunc(caller.Namespaces, listing.Namespace.Related)]
		install = core.Install{Skill: name, Version: listing.Version, Role: where.Role, Namespace: cmp.Or(where.Namespace, listing.Namespace.Deeper(own))}
		if err := caller.MayAdminister(install.Namespace); err != nil {
			return err
		}
		return change(tx, listing, install)
	})
	return install, err
}

// SetStatus activates a version, by default the latest, or retires one, by default all. A retired
// one grants nothing, wherever it is installed, and its open tasks send no more.
func (m *Market) SetStatus(ctx context.Context, caller core.Principal, name string, version int, status core.SkillStatus) (listing core.Listing, err error) {
	err = m.store.Govern(ctx, func(tx *store.Tx) error {
		if listing, err = browsable(ctx, tx.Reader, caller, name, version); err != nil {
			return err
		}
		if err := caller.MayAdminister(listing.Namespace); err != nil {
			return err
		}
		listing.Status = status
		skill, ref := listing.Skill, listing.Ref()
		if status == core.SkillRetired && version == 0 {
			skill.Version, ref = 0, name
		}
		if listing.Learned && status == core.SkillActive {
			tx.MoveLearned(name, core.SkillRetired, "", "replaced by "+ref, core.SkillActive)
		}
		listing.Reason = "decided by " + caller.ID
		tx.SetSkillStatus(skill, status, caller.ID)
		audit(tx, caller, "skill.status", listing.Namespace, store.Detail{"skill": ref, "status": status})
		return nil
	})
	return listing, err
}

func audit(tx *store.Tx, caller core.Principal, action string, namespace core.Namespace, detail store.Detail) {
	tx.Audit(store.Act{Actor: caller.ID, Action: action, Namespace: namespace, Detail: detail})
}
