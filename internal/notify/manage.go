package notify

import (
	"cmp"
	"context"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/store"
)

// ReceiverReport is a receiver as admins see it.
type ReceiverReport struct {
	ID        string         `json:"id"`
	Host      string         `json:"host" doc:"The rest of the URL is never shown."`
	Format    string         `json:"format" enum:"webhook,slack"`
	Namespace core.Namespace `json:"namespace"`
	Events    []string       `json:"events"`
	store.Backlog
}

// Receivers reports on those whose namespace the caller administers.
func (s *Service) Receivers(ctx context.Context, caller core.Principal, paging store.Paging) (core.Page[ReceiverReport], error) {
	var reports []ReceiverReport
	for _, to := range s.receivers {
		wanted := to.Subscription()
		if !caller.Holds(core.RoleAdmin, wanted.Namespace) {
			continue
		}
		backlog, err := s.store.Backlog(ctx, to.id)
		if err != nil {
			return core.Page[ReceiverReport]{}, err
		}
		reports = append(reports, ReceiverReport{to.id, to.host, cmp.Or(to.Format, config.FormatWebhook), wanted.Namespace, wanted.Types, backlog})
	}
	return store.PageOf(reports, paging, func(report ReceiverReport) string { return report.ID }), nil
}

// Trial is how a test notification fared.
type Trial struct {
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}

// Test sends a receiver one notification at once, and does not retry it.
func (s *Service) Test(ctx context.Context, caller core.Principal, id string) (Trial, error) {
	for _, to := range s.receivers {
		namespace := to.Subscription().Namespace
		if to.id != id || !caller.Holds(core.RoleAdmin, namespace) {
			continue
		}
		err := s.store.Audit(ctx, store.Act{Actor: caller.ID, Action: "notification.tested", Namespace: namespace, Detail: store.Detail{"receiver": id}})
		if err != nil {
			return Trial{}, err
		}
		test := core.Notification{Type: core.NotifyTest, Timestamp: time.Now().UTC(), Data: core.Tidings{Namespace: namespace}}
		trial := Trial{Delivered: true}
		if _, failure := to.send(ctx, core.NewID(), worded(test, s.publicURL)); failure != nil {
			trial = Trial{Error: s.explain(failure)}
		}
		return trial, nil
	}
	return Trial{}, core.Errorf(core.CodeNotFound, "there is no receiver %.60q; `countersign notifications` lists them", id)
}

// dropOlder gives up on the notifications that have waited longer than age, and audits each.
func (s *Service) dropOlder(ctx context.Context, age time.Duration) error {
	for more := true; more; {
		err := s.store.Write(ctx, func(tx *store.Tx) error {
			dropped, err := tx.DropParcels(ctx, age, dropBatch)
			for _, parcel := range dropped {
				tx.Audit(store.Act{
					Actor: core.System, Action: "notification.dropped", Namespace: parcel.Body.Data.Namespace,
					TaskID: cmp.Or(parcel.Body.Data.Task, &core.TaskNews{}).ID,
					Detail: store.Detail{"receiver": parcel.Receiver, "type": parcel.Body.Type, "attempts": parcel.Attempts},
				})
			}
			more = len(dropped) == dropBatch
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
