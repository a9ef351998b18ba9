package skills

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// edit stores an admin's own version of a learned skill. From then on the harness leaves the skill alone.
func edit(tx *store.Tx, listing core.Listing) (core.Listing, error) {
	if listing.Tools != nil || listing.Instructions != "" || listing.Plan == nil {
		return listing, core.Errorf(core.CodeInvalid, "%s is a learned skill, which has a plan and neither tools nor instructions; give yours another name", listing.Name)
	}
	listing.Learned = true
	tx.AddLearned(listing)
	return listing, nil
}

// AddDraft adds a learned skill that an admin has asked for, under a new name.
func (m *Market) AddDraft(ctx context.Context, caller core.Principal, skill core.Skill, namespace core.Namespace, reason string) (listing core.Listing, err error) {
	if err := caller.MayAdminister(namespace); err != nil {
		return listing, err
	}
	skill.Name, skill.Version = core.Prefix(skill.Name, 47)+"-"+core.Digest(string(namespace), reason)[:8], 1
	text, _ := core.Encode(skill)
	if _, err := Parse(text); err != nil {
		return listing, err
	}
	err = m.store.Govern(ctx, func(tx *store.Tx) error {
		if listing, err = tx.Skill(ctx, skill.Name, 0); err == nil && listing.Namespace != namespace {
			return core.Errorf(core.CodeConflict, "the name %s belongs to a skill of another namespace", skill.Name)
		} else if !errors.Is(err, store.ErrMissing) {
			return err
		}
		listing = core.Listing{
			Skill: skill, Status: core.SkillDraft, Learned: true, Namespace: namespace, Reason: reason,
			PublishedBy: caller.ID, PublishedAt: tx.Now, Installs: []core.Install{},
		}
		tx.AddLearned(listing)
		audit(tx, caller, "skill.published", namespace, store.Detail{"skill": skill.Ref(), "document": skill, "reason": reason})
		return nil
	})
	return listing, err
}

// Learned returns a learned skill, as NAME or NAME@VERSION, that the caller administers.
func (m *Market) Learned(ctx context.Context, caller core.Principal, ref string) (core.Listing, error) {
	name, version := SplitRef(ref)
	listing, err := browsable(ctx, m.store.Reader, caller, name, version)
	if err != nil {
		return listing, err
	} else if !listing.Learned {
		return listing, core.Errorf(core.CodeConflict, "%s was published, not learned", name)
	}
	return listing, caller.MayAdminister(listing.Namespace)
}

// Share copies a learned skill to another namespace, as a draft. The values that its slots know stay behind.
func (m *Market) Share(ctx context.Context, caller core.Principal, ref string, namespace core.Namespace) (core.Listing, error) {
	listing, err := m.Learned(ctx, caller, ref)
	if err != nil {
		return core.Listing{}, err
	} else if listing.Namespace == namespace {
		return core.Listing{}, core.Errorf(core.CodeInvalid, "%s is in %s already", listing.Name, namespace)
	}
	reason := "shared from " + listing.Ref()
	listing.Name = stem.ReplaceAllString(listing.Name, "")
	return m.AddDraft(ctx, caller, listing.Skill, namespace, reason)
}

var stem = regexp.MustCompile(`-[0-9a-f]{8}$`)

// RetireCallers retires the learned skills that call a tool whose definition has changed.
func RetireCallers(ctx context.Context, tx *store.Tx, tool string) error {
	live, err := tx.LiveLearned(ctx, core.Everywhere)
	retired := map[string]bool{}
	for _, listing := range live {
		if steps, err := plan.Parse(listing.Plan); err == nil && !retired[listing.Name] && slices.Contains(steps.Tools(), tool) {
			tx.RetireLearned(listing, tool+" has changed")
			retired[listing.Name] = true
		}
	}
	return err
}
