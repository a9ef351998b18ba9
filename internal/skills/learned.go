package skills

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// discreet is a learned skill as its users see it. Its phrasings, plan and the values in its params come from other people's tasks.
func discreet(listing core.Listing) core.Listing {
	listing.Params, listing.Phrasings, listing.Plan, listing.Reason = typesOf(listing.Params), nil, nil, ""
	return listing
}

func typesOf(params json.RawMessage) json.RawMessage {
	var types map[string]struct {
		Type any `json:"type,omitempty"`
	}
	if json.Unmarshal(params, &types) != nil {
		return nil
	}
	encoded, _ := core.Encode(types)
	return encoded
}

// presentLearned shows a user of its namespace the version that runs.
func (m *Market) presentLearned(ctx context.Context, user core.User, listing core.Listing, asked int) (core.Listing, error) {
	if !user.Reaches(listing.Namespace) {
		return core.Listing{}, noSkill(listing.Name)
	} else if listing.Status == core.SkillActive {
		return discreet(listing), nil
	}
	versions, err := m.store.SkillVersions(ctx, listing.Name)
	at := slices.IndexFunc(versions, func(v store.VersionStatus) bool { return v.Status == core.SkillActive })
	if err != nil {
		return core.Listing{}, err
	} else if at < 0 || asked != 0 {
		return core.Listing{}, noSkill(listing.Name)
	}
	listing, err = m.store.Skill(ctx, listing.Name, versions[at].Version)
	return discreet(listing), err
}

var quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)

// Function describes a skill for a model to call. A learned skill is described by its steps, and
// only if those hold no value but the ones that their tools publish.
func (r *Runnable) Function(catalog *boundary.Catalog) (description string, params json.RawMessage, ok bool) {
	if !r.Learned {
		return r.Description, r.Params, true
	}
	var published strings.Builder
	for _, name := range r.tools {
		published.Write(catalog.Tool(name).Definition)
	}
	steps, private := slices.DeleteFunc(slices.Clone(r.Steps.Steps), func(s plan.Step) bool { return s.Guard != "" }), strings.Contains(string(r.Params), `"enum"`)
	for i, step := range steps {
		steps[i] = plan.Step{ID: step.ID, Tool: step.Tool, ForEach: step.ForEach, When: step.When, Args: step.Args}
		private = private || step.Tool == ""
		core.Leaves([]any{step.Args, "{{" + step.ForEach + step.When + "}}"}, func(_, _ string, leaf any) {
			text, _ := leaf.(string)
			values := []string{core.JSONText(leaf)}
			if _, flag := leaf.(bool); flag || leaf == nil {
				values = nil
			} else if strings.HasPrefix(text, "{{") && strings.HasSuffix(text, "}}") && strings.Count(text, "{{") == 1 {
				values = quoted.FindAllString(strings.ReplaceAll(text, "'", `"`), -1)
			}
			private = private || slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(published.String(), value) })
		})
	}
	return "A job that has been done here before. Its steps: " + core.JSONText(steps), typesOf(r.Params), !private
}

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
