package audit

import (
	"context"
	"strings"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Query narrows the log. Empty fields match all.
type Query struct {
	TaskID string `query:"task_id" maxLength:"128"`
	Actor  string `query:"actor" maxLength:"128"`
	Action string `query:"action" maxLength:"128" example:"request.voted"`
	Tool   string `query:"tool" maxLength:"512" doc:"SOURCE.TOOL, or a bare tool name."`
	Value  string `query:"value" maxLength:"4096" doc:"A whole string or number in a call's arguments, in any case or spelling."`
	Since  string `query:"since" maxLength:"64" doc:"From this RFC 3339 time, or from the start of this day (YYYY-MM-DD, UTC)."`
	Until  string `query:"until" maxLength:"64" doc:"Before this RFC 3339 time, or to the end of this day (YYYY-MM-DD, UTC)."`
}

// Search lists the matching events of the namespaces that the caller oversees, newest first.
func (l *Log) Search(ctx context.Context, caller core.Principal, query Query, paging store.Paging) (page core.Page[core.AuditEvent], err error) {
	filter := store.AuditFilter{TaskID: query.TaskID, Actor: query.Actor, Action: query.Action, Tool: query.Tool, Value: query.Value}
	for _, namespace := range caller.Namespaces {
		if caller.Oversees(namespace) {
			filter.Within = append(filter.Within, namespace)
		}
	}
	if filter.Since, err = moment("since", query.Since, 0); err != nil {
		return page, err
	}
	if filter.Until, err = moment("until", query.Until, 1); err != nil {
		return page, err
	}
	if filter.Since != nil && filter.Until != nil && !filter.Since.Before(*filter.Until) {
		return page, core.Errorf(core.CodeInvalid, "since must be before until")
	}
	rows, err := l.store.SearchAudit(ctx, filter, paging)
	return core.MapPage(rows, func(row store.AuditRow) core.AuditEvent { return row.AuditEvent }), err
}

// moment reads a time, or a day to which it adds days.
func moment(name, text string, days int) (*time.Time, error) {
	if text = strings.ToUpper(strings.TrimSpace(text)); text == "" {
		return nil, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return new(day.AddDate(0, 0, days)), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, core.Errorf(core.CodeInvalid, "%s must be a day such as 2027-01-31, or a time with its zone such as 2027-01-31T09:30:00Z (in a URL, write + as %%2B)", name)
	}
	return &at, nil
}
