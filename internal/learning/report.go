package learning

import (
	"context"
	"maps"
	"slices"
	"time"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/store"
)

// SkillReport is what stands behind a learned skill, and what has come of it.
type SkillReport struct {
	Name      string                `json:"name"`
	Namespace core.Namespace        `json:"namespace"`
	Versions  []store.VersionStatus `json:"versions" doc:"Newest first."`
	Evidence  harness.SkillEvidence `json:"evidence" doc:"Empty for a skill that was shared, or drafted from one task."`
	Replays   store.Replays         `json:"replays"`
	Saved     Savings               `json:"saved" doc:"An estimate: what the examples cost on average, for each replay that succeeded and was not marked wrong, less what those cost."`
	Days      []SkillDay            `json:"days" doc:"The UTC days on which it was replayed, oldest first; at most the last 90."`
}

// SkillDay is one day's part of a SkillReport.
type SkillDay struct {
	Day     string        `json:"day" format:"date"`
	Replays store.Replays `json:"replays"`
	Saved   Savings       `json:"saved"`
}

const reportedDays = 90

// Savings is what was not asked of a model.
type Savings struct {
	core.Usage
	Seconds float64 `json:"model_seconds"`
}

// Report describes a learned skill that the caller administers.
func (s *Service) Report(ctx context.Context, caller core.Principal, ref string) (SkillReport, error) {
	listing, err := s.market.Learned(ctx, caller, ref)
	if err != nil {
		return SkillReport{}, err
	}
	return s.report(ctx, listing)
}

// Reports describes each learned skill that the caller administers, by name.
func (s *Service) Reports(ctx context.Context, caller core.Principal, paging store.Paging) (core.Page[SkillReport], error) {
	all, err := s.store.Skills(ctx, caller.Namespaces)
	if err != nil {
		return core.Page[SkillReport]{}, err
	}
	var learned []core.Listing
	for _, listing := range all {
		if listing.Learned && caller.MayAdminister(listing.Namespace) == nil {
			learned = append(learned, listing)
		}
	}
	listings := store.PageOf(learned, paging, func(l core.Listing) string { return l.Name })
	page := core.Page[SkillReport]{Items: make([]SkillReport, len(listings.Items)), Next: listings.Next}
	for i, listing := range listings.Items {
		if page.Items[i], err = s.report(ctx, listing); err != nil {
			return core.Page[SkillReport]{}, err
		}
	}
	return page, nil
}

func (s *Service) report(ctx context.Context, listing core.Listing) (report SkillReport, err error) {
	report.Name, report.Namespace, report.Evidence.Tasks = listing.Name, listing.Namespace, []string{}
	if report.Versions, err = s.store.SkillVersions(ctx, listing.Name); err != nil {
		return report, err
	}
	days, err := s.store.Replays(ctx, listing.Name)
	if err != nil {
		return report, err
	}
	key := harness.JobKey(listing.Name)
	records, _, err := s.store.Lessons(ctx, listing.Namespace, key, 0)
	if err == nil && records[key] != nil {
		report.Evidence, err = harness.EvidenceIn(records[key])
	}
	all := &report.Replays
	report.Days = []SkillDay{}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		r := days[day]
		all.Succeeded, all.HandedOver, all.Failed, all.Wrong = all.Succeeded+r.Succeeded, all.HandedOver+r.HandedOver, all.Failed+r.Failed, all.Wrong+r.Wrong
		all.Usage.Add(r.Usage)
		report.Days = append(report.Days, SkillDay{day, r, saved(report.Evidence, r)})
	}
	report.Saved, report.Days = saved(report.Evidence, *all), report.Days[max(len(report.Days)-reportedDays, 0):]
	return report, err
}

func saved(evidence harness.SkillEvidence, replays store.Replays) Savings {
	examples, spared := int64(evidence.Measured), max(replays.Succeeded-replays.Wrong, 0)
	if evidence.Usage.ModelCalls == 0 {
		return Savings{}
	}
	less := func(total, spent int64) int64 { return max(total*spared/examples-spent, 0) }
	usage := core.Usage{
		ModelCalls:   less(evidence.Usage.ModelCalls, replays.Usage.ModelCalls),
		InputTokens:  less(evidence.Usage.InputTokens, replays.Usage.InputTokens),
		OutputTokens: less(evidence.Usage.OutputTokens, replays.Usage.OutputTokens),
	}
	eachCall := evidence.ModelTime / time.Duration(evidence.Usage.ModelCalls)
	return Savings{usage, (eachCall * time.Duration(usage.ModelCalls)).Round(time.Millisecond).Seconds()}
}
