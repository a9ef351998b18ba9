package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/skills"
)

func (s *session) matchCommand() *cobra.Command {
	var namespace string
	cmd := s.remote(`match "TEXT"`, "Say what a request would match, or why nothing does", cobra.MinimumNArgs(1), func(ctx context.Context, api client.Client, words []string) error {
		trial, err := client.Post[skills.SkillMatch](ctx, api, "/api/admin/skills/match", map[string]string{"input": strings.Join(words, " "), "namespace": namespace})
		return s.show(trial, err, func() {
			if trial.Matches {
				s.say("It matches %q of %s, with %s.", trial.Phrasing, trial.Skill, string(trial.Params))
			} else {
				s.say("It would go to the model: %s.", trial.Why)
			}
		})
	})
	cmd.Flags().StringVar(&namespace, "namespace", "", "where it would be asked (default: your first)")
	return cmd
}

func (s *session) draftCommand() *cobra.Command {
	return s.remote("draft TASK", "Make a draft of a skill from one task that a model has done", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		return s.showDraft(client.Post[core.Listing](ctx, api, "/api/admin/skills/draft", map[string]string{"task_id": args[0]}))
	})
}

func (s *session) shareCommand() *cobra.Command {
	var namespace string
	cmd := s.onSkill("share", "Copy a learned skill to another namespace, as a draft", func(ctx context.Context, api client.Client, ref string) error {
		return s.showDraft(client.Post[core.Listing](ctx, api, client.Path("/api/admin/skills/%s/share", ref), map[string]string{"namespace": namespace}))
	})
	cmd.Flags().StringVar(&namespace, "namespace", "", "where the copy goes")
	_ = cmd.MarkFlagRequired("namespace")
	return cmd
}

func (s *session) showDraft(skill core.Listing, err error) error {
	return s.show(skill, err, func() {
		s.say("%s is %s in %s. Read it with `countersign skills show %[1]s`, then `countersign skills activate %[1]s`.", skill.Ref(), skill.Status, skill.Namespace)
	})
}

func (s *session) listLearned(ctx context.Context, api client.Client, _ []string) error {
	reports, err := client.List[learning.SkillReport](ctx, api, "/api/admin/learned?limit=100", 0)
	return table(s, reports, err, "SKILL\tNAMESPACE\tVERSIONS\tEXAMPLES\tREPLAYS\tCALLS SAVED\tTOKENS SAVED\tSECONDS SAVED", func(r learning.SkillReport) []any {
		return []any{r.Name, r.Namespace, standing(r), r.Evidence.Examples, r.Replays.Succeeded, r.Saved.ModelCalls, r.Saved.InputTokens + r.Saved.OutputTokens, r.Saved.Seconds}
	})
}

// standing names the versions that are not retired, or else the last.
func standing(report learning.SkillReport) string {
	var live []string
	for i, v := range report.Versions {
		if i == 0 || v.Status != core.SkillRetired {
			live = append(live, fmt.Sprintf("%d %s", v.Version, v.Status))
		}
	}
	return strings.Join(live, ", ")
}

// sayEvidence follows a learned skill's YAML with comments. For any other skill, and for those who are no admins, there are none.
func (s *session) sayEvidence(ctx context.Context, api client.Client, ref string) {
	r, err := client.Get[learning.SkillReport](ctx, api, client.Path("/api/admin/learned/%s", ref))
	if err != nil {
		return
	}
	s.say("# Learned in %s. Versions: %s (%s).", r.Namespace, standing(r), core.Printable(r.Versions[0].Reason))
	s.say("# Examples: %d, of which it predicted %d; mispredictions: %d.", r.Evidence.Examples, r.Evidence.Predicted, r.Evidence.Mispredictions)
	for _, id := range r.Evidence.Tasks {
		s.say("#   task %s", id)
	}
	s.say("# Replays: %d succeeded, %d handed over, %d failed, %d marked wrong.", r.Replays.Succeeded, r.Replays.HandedOver, r.Replays.Failed, r.Replays.Wrong)
	s.say("# Saved: about %d model calls, %d tokens and %.1f s.", r.Saved.ModelCalls, r.Saved.InputTokens+r.Saved.OutputTokens, r.Saved.Seconds)
}

func (s *session) wrongCommand() *cobra.Command {
	var comment string
	cmd := s.onTask("wrong", "Say that a replay was wrong, which suspends its learned skill", func(ctx context.Context, api client.Client, id string) error {
		task, err := client.Post[core.Task](ctx, api, client.Path("/api/tasks/%s/wrong", id), map[string]string{"comment": comment})
		return s.show(task, err, func() { s.say("It is marked as wrong. %s is suspended until an admin activates it again.", task.Skill) })
	})
	cmd.Flags().StringVar(&comment, "comment", "", "what was wrong")
	return cmd
}
