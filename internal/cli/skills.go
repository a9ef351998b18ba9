package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"countersign/examples"
	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/skills"
)

func (s *session) skillsCommand() *cobra.Command {
	return family("skills", "Find, publish and install skills",
		s.remote("list", "List the skills installed for you; admins see the whole market", cobra.NoArgs, s.listSkills),
		s.remote("search WORDS...", "Search the skills", cobra.MinimumNArgs(1), s.listSkills),
		s.onSkill("show", "Print a skill as YAML", s.showSkill),
		s.publishCommand(),
		s.placeCommand("install", "Grant a skill's tools and instructions to a role", "%s is installed for the role %s in %s."),
		s.placeCommand("uninstall", "Take a skill from a role", "%s is no longer installed for the role %s in %s."),
		s.skillStatusCommand("activate", "Let a version run"),
		s.skillStatusCommand("retire", "Stop a skill, or one version, from running or granting anything"),
		s.remote("learned", "List the learned skills, with what they have saved", cobra.NoArgs, s.listLearned),
		s.matchCommand(), s.draftCommand(), s.shareCommand(),
	)
}

func (s *session) onSkill(verb, short string, run func(ctx context.Context, api client.Client, ref string) error) *cobra.Command {
	return completing(s, s.remote(verb+" NAME[@VERSION]", short, cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		return run(ctx, api, args[0])
	}), "/api/skills", func(skill core.Listing) string { return skill.Name })
}

func (s *session) listSkills(ctx context.Context, api client.Client, words []string) error {
	found, err := client.List[core.Listing](ctx, api, client.Query("/api/skills?limit=1000", "q", strings.Join(words, " ")), 0)
	return table(s, found, err, "SKILL\tSTATUS\tINSTALLED FOR\tDESCRIPTION", func(skill core.Listing) []any {
		var roles []string
		for _, install := range skill.Installs {
			roles = append(roles, install.Role)
		}
		return []any{skill.Ref(), skill.Status, roles, firstLine(skill.Description)}
	})
}

func (s *session) showSkill(ctx context.Context, api client.Client, ref string) error {
	if s.json {
		skill, err := client.Get[core.Listing](ctx, api, client.Path("/api/skills/%s", ref))
		return s.show(skill, err, nil)
	}
	file, err := client.Get[struct{ YAML string }](ctx, api, client.Path("/api/skills/%s/export", ref))
	return s.show(file, err, func() {
		s.say("%s", strings.TrimSuffix(file.YAML, "\n"))
		s.sayEvidence(ctx, api, ref)
	})
}

func (s *session) publishCommand() *cobra.Command {
	var namespace string
	var example bool
	shipped := strings.Join(slices.Sorted(maps.Keys(examples.Skills())), ", ")
	cmd := s.remote("publish FILE", "Publish a version of a skill from YAML", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) (err error) {
		text := examples.Skills()[args[0]]
		if !example {
			text, err = s.readText(args[0])
		} else if text == nil {
			err = usage("the examples are %s", shipped)
		}
		if err != nil {
			return err
		}
		skill, err := client.Post[core.Listing](ctx, api, client.Query("/api/admin/skills", "namespace", namespace), text)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return s.show(skill, nil, func() {
			if skill.Learned {
				s.say("%s is %s.", skill.Ref(), skill.Status)
				return
			}
			s.say("%s is published. To grant it: countersign skills install %s --role ROLE", skill.Ref(), skill.Name)
		})
	})
	cmd.Flags().StringVar(&namespace, "namespace", "", "where a new skill can be installed (default: your first)")
	cmd.Flags().BoolVar(&example, "example", false, "FILE is the name of an example: "+shipped)
	return cmd
}

func (s *session) placeCommand(verb, short, done string) *cobra.Command {
	var where skills.Placement
	cmd := s.onSkill(verb, short, func(ctx context.Context, api client.Client, ref string) error {
		var name string
		name, where.Version = skills.SplitRef(ref)
		install, err := client.Post[core.Install](ctx, api, client.Path("/api/admin/skills/%s/%s", name, verb), where)
		return s.show(install, err, func() { s.say(done, ref, install.Role, install.Namespace) })
	})
	cmd.Flags().StringVar(&where.Role, "role", "", "the role, or '*' for everyone")
	cmd.Flags().StringVar((*string)(&where.Namespace), "namespace", "", "here and below (default: the deeper of the skill's and your first)")
	_ = cmd.MarkFlagRequired("role")
	return cmd
}

func (s *session) skillStatusCommand(verb, short string) *cobra.Command {
	return s.onSkill(verb, short, func(ctx context.Context, api client.Client, ref string) error {
		name, version := skills.SplitRef(ref)
		skill, err := client.Post[core.Listing](ctx, api, client.Path("/api/admin/skills/%s/%s", name, verb), map[string]int{"version": version})
		return s.show(skill, err, func() { s.say("%s is %s.", ref, skill.Status) })
	})
}
