package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/core"
	"countersign/internal/skills"
)

// SkillVersion may say which version is meant.
type SkillVersion struct {
	Version int `json:"version,omitempty" minimum:"0" maximum:"1000000" doc:"By default, the latest is activated, and all are retired."`
}

// SkillFile is a skill as its author would write it.
type SkillFile struct {
	YAML string `json:"yaml"`
}

func (s *server) skillRoutes() {
	route(s, operation(http.MethodGet, "/api/skills", "listSkills", "List or search the skills installed for you; admins and auditors see the whole market"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Paged
			Query string `query:"q" maxLength:"1000" doc:"Words to search for."`
		}) (core.Page[core.Listing], error) {
			return s.Skills.List(ctx, caller, in.Query, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/skills/{name}", "getSkill", "Get a skill, as NAME or NAME@VERSION"),
		func(ctx context.Context, caller core.Principal, in *ByName) (core.Listing, error) {
			return s.Skills.Get(ctx, caller, in.Name)
		})

	route(s, operation(http.MethodGet, "/api/skills/{name}/export", "exportSkill", "Get a skill as YAML"),
		func(ctx context.Context, caller core.Principal, in *ByName) (SkillFile, error) {
			listing, err := s.Skills.Get(ctx, caller, in.Name)
			if err != nil {
				return SkillFile{}, err
			}
			text, err := skills.Export(listing.Skill)
			return SkillFile{string(text)}, err
		})

	route(s, creation("/api/admin/skills", "publishSkill", "Publish a version of a skill; the body is its document, in YAML or JSON"),
		func(ctx context.Context, caller core.Principal, in *struct {
			Namespace core.Namespace `query:"namespace" doc:"Where a new skill can be installed. By default, your first."`
			RawBody   []byte         `contentType:"application/yaml"`
		}) (core.Listing, error) {
			return s.Skills.Publish(ctx, caller, in.RawBody, in.Namespace)
		})

	type placed struct {
		ByName
		Body skills.Placement
	}
	route(s, operation(http.MethodPost, "/api/admin/skills/{name}/install", "installSkill", "Grant a skill's tools and instructions to a role"),
		func(ctx context.Context, caller core.Principal, in *placed) (core.Install, error) {
			return s.Skills.Install(ctx, caller, in.Name, in.Body)
		})

	route(s, operation(http.MethodPost, "/api/admin/skills/{name}/uninstall", "uninstallSkill", "Take a skill from a role"),
		func(ctx context.Context, caller core.Principal, in *placed) (core.Install, error) {
			return s.Skills.Uninstall(ctx, caller, in.Name, in.Body)
		})

	s.statusRoute("activate", "Let a version run", core.SkillActive)
	s.statusRoute("retire", "Stop a version from running or granting anything", core.SkillRetired)
}

func (s *server) statusRoute(verb, summary string, status core.SkillStatus) {
	route(s, operation(http.MethodPost, "/api/admin/skills/{name}/"+verb, verb+"Skill", summary),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByName
			Body *SkillVersion
		}) (core.Listing, error) {
			return s.Skills.SetStatus(ctx, caller, in.Name, cmp.Or(in.Body, &SkillVersion{}).Version, status)
		})
}
