package temporalweb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/temporalio/sqlparser"
	"go.temporal.io/api/workflow/v1"
	service "go.temporal.io/api/workflowservice/v1"

	"countersign/internal/core"
)

const (
	maxQuery = 8 << 10
	// listedRequests bounds the tasks that are listed to an approver, whom no search attribute names.
	listedRequests = 200
)

func (w *workflows) ListWorkflowExecutions(ctx context.Context, in *service.ListWorkflowExecutionsRequest) (*service.ListWorkflowExecutionsResponse, error) {
	query, err := w.callersQuery(ctx, in.GetNamespace(), in.GetQuery())
	if err != nil {
		return nil, err
	}
	listed, err := w.upstream.ListWorkflowExecutions(ctx, &service.ListWorkflowExecutionsRequest{
		Namespace: w.Namespace, Query: query, PageSize: in.GetPageSize(), NextPageToken: in.GetNextPageToken(),
	})
	if err != nil {
		return nil, err
	}
	// Postgres has the last word: an outside Temporal may match names whatever their case.
	var ids []string
	for _, execution := range listed.GetExecutions() {
		ids = append(ids, execution.GetExecution().GetWorkflowId())
	}
	visible, err := w.Store.VisibleTasks(ctx, callerOf(ctx).User, ids)
	listed.Executions = slices.DeleteFunc(listed.Executions, func(execution *workflow.WorkflowExecutionInfo) bool {
		return !slices.Contains(visible, execution.GetExecution().GetWorkflowId())
	})
	return listed, err
}

func (w *workflows) CountWorkflowExecutions(ctx context.Context, in *service.CountWorkflowExecutionsRequest) (*service.CountWorkflowExecutionsResponse, error) {
	query, err := w.callersQuery(ctx, in.GetNamespace(), in.GetQuery())
	if err != nil {
		return nil, err
	}
	return w.upstream.CountWorkflowExecutions(ctx, &service.CountWorkflowExecutionsRequest{Namespace: w.Namespace, Query: query})
}

func (w *workflows) callersQuery(ctx context.Context, namespace, asked string) (string, error) {
	if err := w.checkNamespace(namespace); err != nil {
		return "", err
	}
	user := callerOf(ctx).User
	putToThem, err := w.Store.TasksPutTo(ctx, user, listedRequests)
	if err != nil {
		return "", err
	}
	return narrow(asked, visibleTo(user, putToThem))
}

func quote(text string) string { return sqlparser.String(sqlparser.NewStrVal([]byte(text))) }

// visibleTo says in Temporal's query language which tasks a user may see.
func visibleTo(user core.User, putToThem []string) string {
	var ways []string
	for _, namespace := range user.Namespaces {
		within := fmt.Sprintf("(%[1]s = %s OR %[1]s STARTS_WITH %[3]s)", core.AttributeNamespace, quote(string(namespace)), quote(string(namespace)+"/"))
		if namespace == core.Everywhere {
			within = core.AttributeNamespace + " IS NOT NULL"
		}
		if !user.Oversees(namespace) {
			within += " AND " + core.AttributeRequester + " = " + quote(user.ID)
		}
		ways = append(ways, "("+within+")")
	}
	ids := []string{quote("")}
	for _, id := range putToThem {
		ids = append(ids, quote(id))
	}
	return strings.Join(append(ways, "WorkflowId IN ("+strings.Join(ids, ", ")+")"), " OR ")
}

var noFilter = regexp.MustCompile(`(?i)^\s*((order|group)\s+by\b|$)`)

// narrow adds a condition to a person's query. It parses the query as Temporal will and writes it
// out again, so that no bracket, quote or comment in it can reach the condition.
func narrow(asked, condition string) (string, error) {
	if len(asked) > maxQuery {
		return "", core.Errorf(core.CodeTooLarge, "the query is over the limit of %d bytes", maxQuery)
	}
	if !noFilter.MatchString(asked) {
		asked = "where " + asked
	}
	parsed, err := sqlparser.Parse("select * from workflows " + asked)
	if err != nil {
		return "", core.Errorf(core.CodeInvalid, "invalid query: %v", err)
	}
	selection, plain := parsed.(*sqlparser.Select)
	if !plain || selection.Having != nil || selection.Limit != nil {
		return "", core.Errorf(core.CodeInvalid, "invalid query: it takes only a filter, GROUP BY and ORDER BY")
	}
	query := "(" + condition + ")"
	if selection.Where != nil {
		query += " AND (" + sqlparser.String(selection.Where.Expr) + ")"
	}
	return query + sqlparser.String(selection.GroupBy) + sqlparser.String(selection.OrderBy), nil
}
