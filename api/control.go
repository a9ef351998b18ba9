package api

import (
	"context"
	"net/http"

	"countersign/internal/admin"
	"countersign/internal/core"
	"countersign/internal/store"
)

// QuotaSet confirms a quota.
type QuotaSet struct {
	OK        bool           `json:"ok"`
	Namespace core.Namespace `json:"namespace"`
	Policy    core.Quota     `json:"policy"`
}

func (s *server) controlRoutes() {
	route(s, operation(http.MethodPost, "/api/admin/killswitch", "setKillSwitch", "Turn a kill switch on or off: global, or for a source or namespace"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body admin.Flip }) (admin.Degradation, error) {
			return s.Admin.SetKillSwitch(ctx, caller, in.Body)
		})

	route(s, operation(http.MethodGet, "/api/admin/degrade", "getDegradation", "Get the mode, the kill switches and each source's health"),
		func(ctx context.Context, caller core.Principal, _ *struct{}) (admin.Degradation, error) {
			return s.Admin.Degradation(ctx, caller)
		})

	route(s, operation(http.MethodGet, "/api/admin/quota", "listQuotas", "List quotas, with today's use"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[admin.QuotaReport], error) {
			quotas, err := s.Admin.Quotas(ctx, caller)
			return store.PageOf(quotas, in.paging(), func(quota admin.QuotaReport) string { return string(quota.Namespace) }), err
		})

	route(s, operation(http.MethodPut, "/api/admin/quota", "setQuota", "Replace a namespace's quota; one with no limits is removed"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body core.Quota }) (QuotaSet, error) {
			return QuotaSet{OK: true, Namespace: in.Body.Namespace, Policy: in.Body}, s.Admin.SetQuota(ctx, caller, in.Body)
		})
}
