package skills

import (
	"context"
	"encoding/json"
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
