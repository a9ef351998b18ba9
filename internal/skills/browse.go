package skills

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
	"countersign/internal/search"
	"countersign/internal/store"
)

// browses reports whether a user sees a skill in the market, installed for them or not.
func browses(user core.User, listing core.Listing) bool {
	if listing.Learned {
		return user.Oversees(listing.Namespace)
	}
	return slices.ContainsFunc(user.Namespaces, func(own core.Namespace) bool { return own.Related(listing.Namespace) && user.Oversees(own) })
}

func browsable(ctx context.Context, db store.Reader, caller core.Principal, name string, version int) (core.Listing, error) {
	listing, err := db.Skill(ctx, name, version)
	if errors.Is(err, store.ErrMissing) || err == nil && !browses(caller.User, listing) {
		return listing, noSkill(name)
	}
	return listing, err
}

// installsSeen are those that apply to a user somewhere, or that they oversee, by skill.
func (m *Market) installsSeen(authority *core.Authority, user core.User) map[string][]core.Install {
	seen := map[string][]core.Install{}
	for _, install := range authority.Installs {
		forUser := (install.Role == core.RoleEveryone || slices.Contains(user.Roles, install.Role)) &&
			slices.ContainsFunc(user.Namespaces, install.Namespace.Related)
		if forUser && m.policy.AllowsSkill(install.Skill) || user.Oversees(install.Namespace) {
			seen[install.Skill] = append(seen[install.Skill], install)
		}
	}
	return seen
}

// Get returns NAME or NAME@VERSION. Without a version, admins and auditors get the latest, and others the one installed for them.
func (m *Market) Get(ctx context.Context, caller core.Principal, ref string) (core.Listing, error) {
	authority, err := m.store.Authority(ctx)
	if err != nil {
		return core.Listing{}, err
	}
	name, version := SplitRef(ref)
	listing, err := m.store.Skill(ctx, name, version)
	if errors.Is(err, store.ErrMissing) {
		return listing, noSkill(name)
	} else if err != nil {
		return listing, err
	}
	return m.present(ctx, caller.User, listing, m.installsSeen(authority, caller.User)[name], version)
}

func (m *Market) present(ctx context.Context, user core.User, listing core.Listing, installs []core.Install, asked int) (_ core.Listing, err error) {
	if !browses(user, listing) {
		if listing.Learned {
			return m.presentLearned(ctx, user, listing, asked)
		}
		install, found := chosen(installs, listing.Name, asked)
		if !found {
			return core.Listing{}, noSkill(listing.Name)
		}
		if install.Version != listing.Version {
			listing, err = m.store.Skill(ctx, install.Skill, install.Version)
		}
	}
	listing.Installs = append([]core.Install{}, installs...)
	return listing, err
}

// List returns the skills that the caller may see, by name. With a query, it returns the best matches, in one page.
// Plans and instructions are left to Get.
func (m *Market) List(ctx context.Context, caller core.Principal, query string, paging store.Paging) (core.Page[core.Listing], error) {
	page := core.Page[core.Listing]{Items: []core.Listing{}}
	authority, err := m.store.Authority(ctx)
	if err != nil {
		return page, err
	}
	all, err := m.store.Skills(ctx, caller.Namespaces)
	if err != nil {
		return page, err
	}
	installs := m.installsSeen(authority, caller.User)
	for _, latest := range all {
		if listing, err := m.present(ctx, caller.User, latest, installs[latest.Name], 0); err == nil {
			listing.Plan, listing.Params, listing.Instructions, listing.Phrasings = nil, nil, "", nil
			page.Items = append(page.Items, listing)
		} else if core.CodeOf(err) != core.CodeNotFound {
			return page, err
		}
	}
	if query == "" {
		return store.PageOf(page.Items, paging, func(listing core.Listing) string { return listing.Name }), nil
	}
	hits := search.Rank(page.Items, query, func(l core.Listing) string { return l.Name + " " + l.Description + " " + strings.Join(l.Tools, " ") })
	page.Items = page.Items[:0]
	for _, hit := range hits {
		if hit.Score > 0 && len(page.Items) < paging.Limit {
			page.Items = append(page.Items, hit.Item)
		}
	}
	return page, nil
}

// SplitRef reads NAME or NAME@VERSION. The version is 0 if none is given.
func SplitRef(ref string) (name string, version int) {
	name, digits, _ := strings.Cut(ref, "@")
	if version, err := strconv.Atoi(digits); err == nil && version > 0 && version <= maxVersion {
		return name, version
	}
	return ref, 0
}

// chosen picks the install of a version or, with none asked for, the one in the deepest namespace and then the newest.
func chosen(installs []core.Install, name string, version int) (core.Install, bool) {
	installs = slices.DeleteFunc(slices.Clone(installs), func(i core.Install) bool { return i.Skill != name || version != 0 && i.Version != version })
	if len(installs) == 0 {
		return core.Install{}, false
	}
	depth := func(i core.Install) int { return len(strings.TrimPrefix(string(i.Namespace), string(core.Everywhere))) }
	return slices.MaxFunc(installs, func(a, b core.Install) int { return cmp.Or(depth(a)-depth(b), a.Version-b.Version) }), true
}
