package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// A request's head is all of it but its lines, which can be many megabytes.
const (
	requestHead = `r.id, r.task_id, r.kind, r.status, r.requester, r.roles, r.namespace, r.quorum, r.digest, r.summary, r.created_at, r.expires_at, r.terms,
		(SELECT coalesce(json_agg(v ORDER BY v.at), '[]') FROM votes v WHERE v.request_id = r.id)`
	headOnly  = `SELECT ` + requestHead + `, '[]'::json, 'null'::json FROM requests r `
	withLines = `SELECT ` + requestHead + `, r.lines, r.left_out FROM requests r `
)

func selectRequests(lines bool) string {
	if lines {
		return withLines
	}
	return headOnly
}

func requestFields(r *core.Request, lines any) []any {
	return []any{&r.ID, &r.TaskID, &r.Kind, &r.Status, &r.Requester, &r.Roles, &r.Namespace, &r.Quorum, &r.Digest, &r.Summary,
		&r.CreatedAt, &r.ExpiresAt, &r.Terms, &r.Votes, lines, &r.LeftOut}
}

func scanRequest(row pgx.CollectableRow) (r core.Request, err error) {
	err = row.Scan(requestFields(&r, &r.Calls)...)
	return r, err
}

func requestID(request core.Request) string { return request.ID }

// NoRequest is the error for a request that does not exist, or that the caller may not see.
func NoRequest(id string) error {
	return core.Errorf(core.CodeNotFound, "there is no request %.60q", id)
}

// StoredRequest is a request to pass on. Its lines are not decoded, as that would be most of the work.
type StoredRequest struct {
	core.Request
	Calls json.RawMessage `json:"calls"`
}

// Request returns a request, with its lines or without.
func (r Reader) Request(ctx context.Context, id string, lines bool) (StoredRequest, error) {
	request, err := one(ctx, r, func(row pgx.CollectableRow) (stored StoredRequest, err error) {
		err = row.Scan(requestFields(&stored.Request, (*[]byte)(&stored.Calls))...)
		return stored, err
	}, selectRequests(lines)+`WHERE r.id = $1`, id)
	if errors.Is(err, ErrMissing) {
		return request, NoRequest(id)
	}
	return request, err
}

// RequestHead returns a request without its lines.
func (r Reader) RequestHead(ctx context.Context, id string) (core.Request, error) {
	stored, err := r.Request(ctx, id, false)
	stored.Request.Calls = []core.Line{}
	return stored.Request, err
}

// Requests lists all of a task's requests, oldest first.
func (r Reader) Requests(ctx context.Context, taskID string, lines bool, paging Paging) (core.Page[core.Request], error) {
	return r.pageOfRequests(ctx, paging, selectRequests(lines)+`WHERE r.task_id = $1 AND r.id > $2 ORDER BY r.id LIMIT $3`,
		taskID, paging.Cursor, paging.Limit+1)
}

// pageOfRequests ends early at maxPageBytes, as each request can hold a whole payment run.
func (r Reader) pageOfRequests(ctx context.Context, paging Paging, sql string, args ...any) (core.Page[core.Request], error) {
	size, kept := 0, 0
	requests, err := many(ctx, r, func(row pgx.CollectableRow) (core.Request, error) {
		if size >= maxPageBytes {
			return core.Request{}, nil
		}
		for _, value := range row.RawValues() {
			size += len(value)
		}
		kept++
		return scanRequest(row)
	}, sql, args...)
	paging.Limit = min(paging.Limit, kept)
	return page(requests, paging, requestID), err
}

// Inbox lists the open requests that user may decide and has not voted on, oldest first.
// It follows core.Audience.Admits, which is what a vote is held to.
func (r Reader) Inbox(ctx context.Context, user core.User, taskID string, lines bool, paging Paging) (core.Page[core.Request], error) {
	ofTask := `$6 = ''`
	if taskID != "" {
		ofTask = `r.task_id = $6`
	}
	return r.pageOfRequests(ctx, paging, selectRequests(lines)+`WHERE r.status = 'open' AND r.id > $4 AND `+ofTask+`
		AND CASE WHEN r.roles = '{}' THEN r.requester = $1 ELSE r.requester <> $1 AND r.roles && $2 END AND covers($3, r.namespace)
		AND NOT EXISTS (SELECT FROM votes v WHERE v.request_id = r.id AND v.voter = $1)
		ORDER BY r.id LIMIT $5`, viewer(user, paging.Cursor, paging.Limit+1, taskID)...)
}

// OpenRequests returns the heads of the task's open requests.
func (tx *TaskTx) OpenRequests(ctx context.Context) ([]core.Request, error) {
	if !tx.Task.Progress.Asked {
		return nil, nil
	}
	open, err := tx.AwaitedRequests(ctx, tx.Task.ID)
	tx.Task.Progress.Asked = len(open) > 0
	return open, err
}

// Consents returns the approved requests that have shown any of calls, with their voters as they are now.
func (tx *TaskTx) Consents(ctx context.Context, calls []*core.Call) ([]core.Consent, error) {
	var ids []string
	for _, call := range calls {
		for _, id := range call.Requests {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	return many(ctx, tx.Reader, func(row pgx.CollectableRow) (c core.Consent, err error) {
		err = row.Scan(&c.RequestID, &c.Kind, &c.Roles, &c.Namespace, &c.Quorum, &c.Voters)
		return c, err
	}, `SELECT r.id, r.kind, r.roles, r.namespace, r.quorum,
			(SELECT coalesce(json_agg(u), '[]') FROM votes v JOIN users u ON u.id = v.voter WHERE v.request_id = r.id AND v.decision = 'approve')
		FROM requests r WHERE r.id = ANY ($1) AND r.status = 'approved' ORDER BY r.id`, ids)
}

// OpenRequest puts calls before people, and gives the request its id and digest. The caller saves the calls.
func (tx *TaskTx) OpenRequest(request *core.Request, calls []*core.Call) {
	request.ID, request.TaskID, request.Requester = core.NewID(), tx.Task.ID, tx.Task.Requester
	request.Status, request.CreatedAt, tx.Task.Progress.Asked = core.RequestOpen, tx.Now, true
	covered := []string{request.ID}
	for _, call := range calls {
		covered = append(covered, call.Digest, string(call.Ties.Show))
		call.Requests = append(call.Requests, request.ID)
	}
	request.Digest = core.Digest(covered...)
	tx.opened = append(tx.opened, request.Entry())
	lines := tx.json(request.Calls)
	tx.exec(`INSERT INTO requests (id, task_id, kind, status, requester, roles, namespace, quorum, digest, summary, lines, created_at, expires_at, terms, left_out)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		request.ID, request.TaskID, request.Kind, request.Status, request.Requester, request.Roles, request.Namespace,
		request.Quorum, request.Digest, request.Summary, lines, request.CreatedAt, request.ExpiresAt, tx.json(request.Terms), tx.json(request.LeftOut))
	tx.Record(core.System, "request.opened", "", Detail{
		"request": request.ID, "kind": request.Kind, "digest": request.Digest, "roles": request.Roles,
		"quorum": request.Quorum, "calls": len(calls), "summary": request.Summary, "preview_digest": Preview{request.Summary, []byte(lines)}.Digest(),
	})
	tx.Emit(core.EventRequest, core.RequestEvent{ID: request.ID, Kind: request.Kind, Status: request.Status})
}

// CloseRequest ends an open request.
func (tx *TaskTx) CloseRequest(request core.Request, status core.RequestStatus) {
	tx.exec(`UPDATE requests SET status = $2 WHERE id = $1`, request.ID, status)
	tx.Record(core.System, "request.closed", "", Detail{"request": request.ID, "kind": request.Kind, "status": status})
	tx.Emit(core.EventRequest, core.RequestEvent{ID: request.ID, Kind: request.Kind, Status: status})
}

// Renotify stores a request's new roles and terms, and brings it up again.
func (tx *TaskTx) Renotify(request core.Request, notice string) {
	tx.exec(`UPDATE requests SET roles = $2, terms = $3 WHERE id = $1`, request.ID, request.Roles, tx.json(request.Terms))
	tx.Record(core.System, "request."+notice, "", Detail{"request": request.ID, "kind": request.Kind, "roles": request.Roles})
	tx.Emit(core.EventRequest, core.RequestEvent{ID: request.ID, Kind: request.Kind, Status: request.Status, Notice: notice})
}

// Heard returns what people have told the task: their answers, and the changes that they asked for.
func (tx *TaskTx) Heard(ctx context.Context) ([]string, error) {
	if !tx.Task.Progress.Heard {
		return nil, nil
	}
	return many(ctx, tx.Reader, pgx.RowTo[string], `SELECT v.comment FROM requests r JOIN votes v ON v.request_id = r.id
		WHERE r.task_id = $1 AND v.decision IN ('answer', 'revise')`, tx.Task.ID)
}

// CloseReconcile closes the request about a call whose outcome has come after all.
func (tx *TaskTx) CloseReconcile(ctx context.Context, call *core.Call) error {
	open, err := tx.OpenRequests(ctx)
	for _, request := range open {
		if request.Kind == core.KindReconcile && slices.Contains(call.Requests, request.ID) {
			tx.CloseRequest(request, core.RequestSettled)
		}
	}
	tx.Resume(len(open) - 1)
	return err
}

// AddVote records a person's decision on a request.
func (tx *TaskTx) AddVote(request core.Request, vote core.Vote) {
	tx.exec(`INSERT INTO votes (request_id, voter, decision, roles, comment, skip, at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		request.ID, vote.Voter, vote.Decision, vote.Roles, vote.Comment, append([]string{}, vote.Skip...), vote.At)
	tx.Record(vote.Voter, "request.voted", "", Detail{
		"request": request.ID, "kind": request.Kind, "digest": request.Digest,
		"decision": vote.Decision, "roles": vote.Roles, "comment": vote.Comment, "skip": vote.Skip,
	})
	tx.Emit(core.EventRequest, core.RequestEvent{ID: request.ID, Kind: request.Kind, Status: request.Status, Voter: vote.Voter, Decision: vote.Decision})
}
