package admin

import (
	"context"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// QuotaReport is a quota with what has been used of it.
type QuotaReport struct {
	core.Quota
	Used   store.Use `json:"used_today"`
	Active int64     `json:"active_tasks"`
}

// Quotas lists the quotas of the namespaces that the caller administers.
func (s *Service) Quotas(ctx context.Context, caller core.Principal) ([]QuotaReport, error) {
	reports := []QuotaReport{}
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		authority, err := tx.Authority(ctx)
		if err != nil {
			return err
		}
		used, err := tx.Spend(ctx, authority.Quotas, store.Use{})
		for i, quota := range authority.Quotas {
			if err == nil && caller.MayAdminister(quota.Namespace) == nil {
				report := QuotaReport{Quota: quota, Used: used[i]}
				report.Active, err = tx.Active(ctx, quota.Namespace)
				reports = append(reports, report)
			}
		}
		return err
	})
	return reports, err
}

// SetQuota replaces a namespace's quota. One with no limits is removed. It takes an admin from
// above the namespace, or those whom it bounds could lift it.
func (s *Service) SetQuota(ctx context.Context, caller core.Principal, quota core.Quota) error {
	if err := caller.MayAdminister(quota.Namespace); err != nil {
		return err
	}
	if !slices.ContainsFunc(caller.Namespaces, func(own core.Namespace) bool {
		return own == core.Everywhere || own != quota.Namespace && own.Covers(quota.Namespace)
	}) {
		return core.Errorf(core.CodeForbidden, "the quota of %s is set by an admin of a namespace above it", quota.Namespace)
	}
	return s.store.Govern(ctx, func(tx *store.Tx) error {
		tx.SetQuota(quota)
		tx.Audit(store.Act{Actor: caller.ID, Action: "quota.set", Namespace: quota.Namespace, Detail: store.Detail{"quota": quota}})
		return nil
	})
}
