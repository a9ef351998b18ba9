package learning

import (
	"context"
	"time"

	"countersign/harness"
	"countersign/internal/core"
	"countersign/internal/store"
)

// Report is what stands behind a learned skill, and what has come of it.
type Report struct {
	Name      string               `json:"name"`
	Namespace core.Namespace       `json:"namespace"`
	Versions  []store.SkillVersion `json:"versions" doc:"Newest first."`
	Evidence  harness.Evidence     `json:"evidence" doc:"Empty for a skill that was shared, or drafted from one task."`
	Replays   store.Replays        `json:"replays"`
	Saved     Savings              `json:"saved" doc:"An estimate: what the examples cost on average, for each replay that succeeded and was not marked wrong, less what those cost."`
}

// Savings is what was not asked of a model.
type Savings struct {
	core.Usage
	Seconds float64 `json:"model_seconds"`
}

// Report describes a learned skill that the caller administers.
func (s *Service) Report(ctx context.Context, caller core.Principal, ref string) (Report, error) {
	listing, err := s.market.Learned(ctx, caller, ref)
	if err != nil {
		return Report{}, err
	}
	return s.report(ctx, listing)
}

// Reports describes each learned skill that the caller administers, by name.
func (s *Service) Reports(ctx context.Context, caller core.Principal, paging store.Paging) (core.Page[Report], error) {
	all, err := s.store.Skills(ctx, caller.Namespaces)
	if err != nil {
		return core.Page[Report]{}, err
	}
	var learned []core.Listing
	for _, listing := range all {
		if listing.Learned && caller.MayAdminister(listing.Namespace) == nil {
			learned = append(learned, listing)
		}
	}
	listings := store.PageOf(learned, paging, func(l core.Listing) string { return l.Name })
	page := core.Page[Report]{Items: make([]Report, len(listings.Items)), Next: listings.Next}
	for i, listing := range listings.Items {
		if page.Items[i], err = s.report(ctx, listing); err != nil {
			return core.Page[Report]{}, err
		}
	}
	return page, nil
}

func (s *Service) report(ctx context.Context, listing core.Listing) (report Report, err error) {
	report.Name, report.Namespace, report.Evidence.Tasks = listing.Name, listing.Namespace, []string{}
	if report.Versions, err = s.store.SkillVersions(ctx, listing.Name); err != nil {
		return report, err
	}
	if report.Replays, err = s.store.Replays(ctx, listing.Name); err != nil {
		return report, err
	}
	key := harness.JobKey(listing.Name)
	records, _, err := s.store.Lessons(ctx, listing.Namespace, key, 0)
	if err == nil && records[key] != nil {
		report.Evidence, err = harness.EvidenceIn(records[key])
	}
	report.Saved = saved(report.Evidence, report.Replays)
	return report, err
}

func saved(evidence harness.Evidence, replays store.Replays) Savings {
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
