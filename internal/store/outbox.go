package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// maxNews bounds each piece of outside text in a notification.
const maxNews = 4000

// Notify queues a notification, in this transaction, for each receiver that wants it.
func (tx *Tx) Notify(notificationType string, data core.Tidings) {
	if receivers := tx.receivers(notificationType, data.Namespace); receivers != nil {
		body := tx.json(core.Notification{Type: notificationType, Timestamp: tx.Now.UTC(), Data: data})
		tx.exec(`INSERT INTO outbox (receiver, id, body) SELECT unnest($1::text[]), $2, $3::text::json`, receivers, core.NewID(), body)
	}
}

func (tx *Tx) receivers(notificationType string, namespace core.Namespace) (ids []string) {
	for _, subscription := range tx.store.policy.Load().Subscriptions {
		if subscription.Wants(notificationType, namespace) {
			ids = append(ids, subscription.Receiver)
		}
	}
	return ids
}

// notifyOfEvents passes on those of the transaction's events that people are told of.
func (tx *TaskTx) notifyOfEvents(ctx context.Context) error {
	if len(tx.store.policy.Load().Subscriptions) == 0 {
		return nil
	}
	task := tx.Task
	for _, event := range tx.events {
		notificationType, requestID := notificationOf(event)
		if tx.receivers(notificationType, task.Namespace) == nil {
			continue
		}
		data := core.Tidings{Namespace: task.Namespace, Task: &core.TaskNews{ID: task.ID, Status: task.Status, Requester: task.Requester, Skill: task.Skill}}
		if cause := task.Error; cause != nil {
			data.Task.Error = &core.Error{Code: cause.Code, Message: core.Shorten(tx.Mask(cause.Message), maxNews), Retryable: cause.Retryable}
		}
		if requestID != "" {
			request, err := tx.RequestHead(ctx, requestID)
			if err != nil {
				return err
			}
			data.Request = &core.RequestNews{
				ID: request.ID, Kind: request.Kind, Status: request.Status, Roles: request.Roles, Quorum: request.Quorum,
				Summary: core.Shorten(tx.Mask(request.Summary), maxNews), ExpiresAt: request.ExpiresAt,
			}
			if notificationType != core.NotifyClosed {
				data.Request.WaitsFor = request.Deciders()
			}
		}
		tx.Notify(notificationType, data)
	}
	return nil
}

// notificationOf returns no type for an event that nobody is told of.
func notificationOf(event core.Event) (notificationType, requestID string) {
	var status core.StatusEvent
	if event.Type == core.EventStatus && json.Unmarshal(event.Data, &status) == nil && status.Status.Final() {
		return core.NotifyTask(status.Status), ""
	}
	var request core.RequestEvent
	switch {
	case event.Type != core.EventRequest || json.Unmarshal(event.Data, &request) != nil || request.Voter != "":
		return "", ""
	case request.Status != core.RequestOpen:
		return core.NotifyClosed, request.ID
	case request.Notice != "":
		return "request." + request.Notice, request.ID
	}
	return core.NotifyOpened, request.ID
}

// Parcel is a notification on its way to one receiver.
type Parcel struct {
	Receiver string
	ID       string
	Body     core.Notification
	Attempts int
}

const parcelColumns = `receiver, id, body, attempts`

// TakeParcels returns up to limit that are due for a receiver, and hides them from other takers
// for lease. It returns none while the receiver is to be left alone, and one while it is failing.
func (r Reader) TakeParcels(ctx context.Context, receiver string, limit int, lease time.Duration) ([]Parcel, error) {
	return many(ctx, r, pgx.RowToStructByPos[Parcel], `UPDATE outbox SET due_at = now() + $3, attempts = attempts + 1
		WHERE receiver = $1 AND id = ANY (ARRAY(
			SELECT id FROM outbox WHERE receiver = $1 AND due_at <= now() ORDER BY due_at
			LIMIT coalesce((SELECT CASE WHEN quiet_until > now() THEN 0 WHEN failures > 0 THEN 1 END FROM receivers WHERE id = $1), $2::int)
			FOR UPDATE SKIP LOCKED))
		RETURNING `+parcelColumns, receiver, limit, lease)
}

// Delivered removes a parcel that its receiver has accepted.
func (tx *Tx) Delivered(parcel Parcel) {
	tx.exec(`DELETE FROM outbox WHERE receiver = $1 AND id = $2`, parcel.Receiver, parcel.ID)
	tx.exec(`INSERT INTO receivers (id, delivered_at) VALUES ($1, now())
		ON CONFLICT (id) DO UPDATE SET delivered_at = now(), failures = 0, last_error = ''`, parcel.Receiver)
}

// Undelivered puts a parcel off for retry, and all of its receiver's for quiet.
func (tx *Tx) Undelivered(parcel Parcel, cause string, retry, quiet time.Duration) {
	tx.exec(`UPDATE outbox SET due_at = now() + $3 WHERE receiver = $1 AND id = $2`, parcel.Receiver, parcel.ID, retry)
	tx.exec(`INSERT INTO receivers AS r (id, failures, last_error, quiet_until) VALUES ($1, 1, $2, now() + $3)
		ON CONFLICT (id) DO UPDATE SET failures = r.failures + 1, last_error = $2, quiet_until = greatest(r.quiet_until, now() + $3)`,
		parcel.Receiver, cause, quiet)
}

// DropParcels removes up to limit parcels that are older than age, and returns them.
func (tx *Tx) DropParcels(ctx context.Context, age time.Duration, limit int) ([]Parcel, error) {
	return many(ctx, tx.Reader, pgx.RowToStructByPos[Parcel], `DELETE FROM outbox WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM outbox WHERE created_at < now() - $1::interval LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING `+parcelColumns, age, limit)
}

// Backlog is how a receiver is doing.
type Backlog struct {
	Waiting     int        `json:"waiting" doc:"Notifications that it has yet to accept."`
	Oldest      *time.Time `json:"oldest,omitempty" doc:"When the first of those was made."`
	DeliveredAt *time.Time `json:"delivered_at,omitempty"`
	Failures    int        `json:"consecutive_failures"`
	LastError   string     `json:"last_error,omitempty"`
}

// Backlog reports on one receiver.
func (r Reader) Backlog(ctx context.Context, receiver string) (Backlog, error) {
	return one(ctx, r, pgx.RowToStructByPos[Backlog], `SELECT waiting, oldest, delivered_at, coalesce(failures, 0), coalesce(last_error, '')
		FROM (SELECT count(*) AS waiting, min(created_at) AS oldest FROM outbox WHERE receiver = $1) queued
		LEFT JOIN receivers ON id = $1`, receiver)
}
