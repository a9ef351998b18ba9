package learning

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/store"
)

// failuresToRetire is how many replays in a row may fail.
const failuresToRetire = 5

// apply puts the harness's changes in the market, except where a person has decided otherwise.
func apply(ctx context.Context, tx *store.Tx, namespace core.Namespace, changes []harness.Change) error {
	for i, change := range changes {
		replaced := slices.ContainsFunc(changes[i+1:], func(later harness.Change) bool { return later.Skill.Name == change.Skill.Name })
		if replaced && change.Status != core.SkillRetired {
			continue
		}
		tx.HoldAuthority()
		latest, err := tx.Skill(ctx, change.Skill.Name, 0)
		exists := err == nil
		if !exists && !errors.Is(err, store.ErrMissing) {
			return err
		}
		// A person who has suspended or retired a skill holds it back, until an admin activates it.
		held := latest.StatusBy != "" && latest.Status != core.SkillActive
		switch {
		case exists && (latest.PublishedBy != core.System || latest.Namespace != namespace):
		case change.Status == core.SkillRetired:
			versions, err := tx.SkillVersions(ctx, latest.Name)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(versions, func(v store.VersionStatus) bool {
				return v.Status == core.SkillActive || !held && v.Status != core.SkillRetired
			}) {
				tx.RetireLearned(latest, change.Why)
			}
		case held && (latest.Status == core.SkillRetired || change.Status == core.SkillShadow):
		default:
			listing := core.Listing{Skill: change.Skill, Status: change.Status, Learned: true, Namespace: namespace, Reason: change.Why, PublishedBy: core.System, PublishedAt: tx.Now}
			if listing.Version = latest.Version + 1; held {
				listing.Status, listing.StatusBy, listing.Reason = core.SkillDraft, latest.StatusBy, latest.Reason
			}
			tx.AddLearned(listing)
			tx.Audit(store.Act{Actor: core.System, Action: "skill.learned", Namespace: namespace, Detail: store.Detail{
				"skill": listing.Ref(), "status": listing.Status, "document": listing.Skill,
			}})
		}
	}
	return nil
}

func retireIfFailing(ctx context.Context, tx *store.Tx, memory *harness.Memory, ref string) error {
	name, version := skills.SplitRef(ref)
	latest, err := tx.LatestReplays(ctx, name, failuresToRetire)
	if err != nil || len(latest) < failuresToRetire || slices.ContainsFunc(latest, func(t core.Task) bool { return t.Skill != ref || !t.Misfired() }) {
		return err
	}
	tx.HoldAuthority()
	listing, err := tx.Skill(ctx, name, version)
	if errors.Is(err, store.ErrMissing) {
		return nil
	} else if err == nil && listing.Status == core.SkillActive {
		tx.RetireLearned(listing, fmt.Sprintf("its last %d replays failed", failuresToRetire))
		memory.Reset(name)
	}
	return err
}

// MarkWrong suspends the learned skill that a task matched, until an admin activates it again.
func (s *Service) MarkWrong(ctx context.Context, caller core.Principal, taskID, comment string) (core.Task, error) {
	task, err := s.store.Task(ctx, caller.User, taskID)
	switch {
	case err != nil:
		return task, err
	case !caller.Controls(task.Requester, task.Namespace):
		return core.Task{}, core.Errorf(core.CodeForbidden, "only its requester or an admin may mark a task as wrong")
	case !task.Matched():
		return core.Task{}, core.Errorf(core.CodeConflict, "this task is no replay: its words were not matched to a skill")
	}
	name, _ := skills.SplitRef(task.Skill)
	return task, s.store.Govern(ctx, func(tx *store.Tx) error {
		listing, err := tx.Skill(ctx, name, 0)
		if err != nil {
			return err
		} else if !listing.Learned {
			return core.Errorf(core.CodeConflict, "%s was published by an admin, not learned; ask one to change or retire it", name)
		}
		if news, err := tx.MarkWrong(ctx, task.ID, name); err != nil || !news {
			return err
		}
		reason := fmt.Sprintf("%s marked task %s as wrong", caller.ID, task.ID)
		if comment != "" {
			reason += ": " + core.Printable(s.mask(comment))
		}
		tx.MoveLearned(name, core.SkillDraft, caller.ID, reason, core.SkillActive, core.SkillDraft, core.SkillShadow)
		tx.Audit(store.Act{Actor: caller.ID, Action: "skill.suspended", Namespace: task.Namespace, TaskID: task.ID, Detail: store.Detail{"skill": task.Skill, "comment": comment}})
		return nil
	})
}

// Draft makes a skill of one task that a model has done, for an admin to check and activate.
func (s *Service) Draft(ctx context.Context, caller core.Principal, taskID string) (core.Listing, error) {
	task, err := s.store.Task(ctx, caller.User, taskID)
	if err != nil {
		return core.Listing{}, err
	}
	transcripts, err := s.store.Transcripts(ctx, []string{task.ID}, harness.MaxCalls, maxTranscriptBytes)
	if err != nil {
		return core.Listing{}, err
	}
	var skill core.Skill
	example, fault := harness.Example{}, errors.New("it no longer exists")
	if len(transcripts) > 0 {
		example, fault = s.exampleOf(transcripts[0])
	}
	if fault == nil {
		skill, fault = harness.Draft(example)
	}
	if fault != nil {
		return core.Listing{}, core.Errorf(core.CodeConflict, "no skill can be made of this task: %v", fault)
	}
	return s.market.AddDraft(ctx, caller, skill, task.Namespace, "drafted from task "+task.ID)
}
