package temporalweb

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/query/v1"
	service "go.temporal.io/api/workflowservice/v1"

	"countersign/internal/core"
	"countersign/internal/tasks"
)

// admit lets the caller at a workflow only if it is that of a task which they may see.
func (w *workflows) admit(ctx context.Context, namespace string, execution *common.WorkflowExecution) error {
	if err := w.checkNamespace(namespace); err != nil {
		return err
	}
	_, err := w.Store.Task(ctx, callerOf(ctx).User, execution.GetWorkflowId())
	return err
}

func (w *workflows) DescribeWorkflowExecution(ctx context.Context, in *service.DescribeWorkflowExecutionRequest) (*service.DescribeWorkflowExecutionResponse, error) {
	if err := w.admit(ctx, in.GetNamespace(), in.GetExecution()); err != nil {
		return nil, err
	}
	return w.upstream.DescribeWorkflowExecution(ctx, &service.DescribeWorkflowExecutionRequest{Namespace: w.Namespace, Execution: in.GetExecution()})
}

// QueryWorkflow passes the SDK's own queries: the workflow's details, and where its code stands.
func (w *workflows) QueryWorkflow(ctx context.Context, in *service.QueryWorkflowRequest) (*service.QueryWorkflowResponse, error) {
	if err := w.admit(ctx, in.GetNamespace(), in.GetExecution()); err != nil {
		return nil, err
	}
	kind := in.GetQuery().GetQueryType()
	if kind != "__temporal_workflow_metadata" && kind != "__stack_trace" {
		return nil, core.Errorf(core.CodeInvalid, "a task has no query %.80q", kind)
	}
	return w.upstream.QueryWorkflow(ctx, &service.QueryWorkflowRequest{Namespace: w.Namespace, Execution: in.GetExecution(), Query: &query.WorkflowQuery{QueryType: kind}})
}

func (w *workflows) GetWorkflowExecutionHistory(ctx context.Context, in *service.GetWorkflowExecutionHistoryRequest) (*service.GetWorkflowExecutionHistoryResponse, error) {
	seal, token, err := w.admitToPage(ctx, in.GetNamespace(), in.GetExecution(), in.GetNextPageToken())
	if err != nil {
		return nil, err
	}
	page, err := w.upstream.GetWorkflowExecutionHistory(ctx, &service.GetWorkflowExecutionHistoryRequest{
		Namespace: w.Namespace, Execution: in.GetExecution(), NextPageToken: token, MaximumPageSize: in.GetMaximumPageSize(),
		WaitNewEvent: in.GetWaitNewEvent(), HistoryEventFilterType: in.GetHistoryEventFilterType(),
	})
	if err == nil {
		page.NextPageToken = seal(page.NextPageToken)
	}
	return page, err
}

func (w *workflows) GetWorkflowExecutionHistoryReverse(ctx context.Context, in *service.GetWorkflowExecutionHistoryReverseRequest) (*service.GetWorkflowExecutionHistoryReverseResponse, error) {
	seal, token, err := w.admitToPage(ctx, in.GetNamespace(), in.GetExecution(), in.GetNextPageToken())
	if err != nil {
		return nil, err
	}
	page, err := w.upstream.GetWorkflowExecutionHistoryReverse(ctx, &service.GetWorkflowExecutionHistoryReverseRequest{
		Namespace: w.Namespace, Execution: in.GetExecution(), NextPageToken: token, MaximumPageSize: in.GetMaximumPageSize(),
	})
	if err == nil {
		page.NextPageToken = seal(page.NextPageToken)
	}
	return page, err
}

// admitToPage is admit for a page of history. Temporal's page token itself says where in its
// database to read, so each is sealed to its task on the way out, and checked on the way in.
func (w *workflows) admitToPage(ctx context.Context, namespace string, execution *common.WorkflowExecution, sealed []byte) (seal func([]byte) []byte, token []byte, err error) {
	if err := w.admit(ctx, namespace, execution); err != nil {
		return nil, nil, err
	}
	key, err := w.Store.Setting(ctx, "page_token_key")
	if err != nil {
		return nil, nil, err
	}
	seal = func(token []byte) []byte {
		if len(token) == 0 {
			return nil
		}
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(core.Digest(execution.GetWorkflowId(), string(token))))
		return append(mac.Sum(nil), token...)
	}
	if token = sealed[min(len(sealed), sha256.Size):]; !hmac.Equal(seal(token), sealed) {
		return nil, nil, core.Errorf(core.CodeInvalid, "the page token is not one that this history gave")
	}
	return seal, token, nil
}

// SignalWorkflowExecution takes a decision. Nothing that the browser sent goes on to Temporal.
func (w *workflows) SignalWorkflowExecution(ctx context.Context, in *service.SignalWorkflowExecutionRequest) (*service.SignalWorkflowExecutionResponse, error) {
	if err := w.admit(ctx, in.GetNamespace(), in.GetWorkflowExecution()); err != nil {
		return nil, err
	}
	payloads := in.GetInput().GetPayloads()
	if in.GetSignalName() != core.SignalDecision || len(payloads) != 1 {
		return nil, core.Errorf(core.CodeInvalid, "only the signal %s can be sent here, with %s", core.SignalDecision, whatToSend)
	}
	signal, err := readSignal(payloads[0].GetData())
	if err != nil {
		return nil, err
	}
	signal.Namespace, signal.TaskID = w.Namespace, in.GetWorkflowExecution().GetWorkflowId()
	return &service.SignalWorkflowExecutionResponse{}, w.Tasks.DecideBySignal(ctx, callerOf(ctx), signal)
}

const whatToSend = `the {"decision", "digest"} that the workflow's current details show`

// readSignal holds a ballot to the same schema as the REST API does.
func readSignal(data []byte) (signal tasks.Signal, err error) {
	var fields map[string]any
	if json.Unmarshal(data, &fields) != nil {
		return signal, core.Errorf(core.CodeInvalid, "the data is not a JSON object; send %s", whatToSend)
	}
	if signal.Token, _ = fields["token"].(string); signal.Token != "" && len(fields) == 1 {
		return signal, nil
	}
	faults := huma.NewModelValidator().Validate(reflect.TypeFor[tasks.Ballot](), fields)
	if fault, found := errors.AsType[*huma.ErrorDetail](errors.Join(faults...)); found {
		// The fault's own text would quote the value.
		return signal, core.Errorf(core.CodeInvalid, "%.300s; send %s", strings.TrimPrefix(fault.Location+": "+fault.Message, ": "), whatToSend)
	}
	return signal, json.Unmarshal(data, &signal.Ballot)
}
