package api

import (
	"context"
	"net/http"

	"countersign/internal/core"
	"countersign/internal/notify"
)

func (s *server) notificationRoutes() {
	route(s, operation(http.MethodGet, "/api/admin/notifications", "listReceivers", "List the receivers of notifications, with what waits for each"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[notify.ReceiverReport], error) {
			return s.Notify.Receivers(ctx, caller, in.paging())
		})

	route(s, operation(http.MethodPost, "/api/admin/notifications/{id}/test", "testReceiver", "Send a receiver a test notification now"),
		func(ctx context.Context, caller core.Principal, in *ByID) (notify.Trial, error) {
			return s.Notify.Test(ctx, caller, in.ID)
		})
}
