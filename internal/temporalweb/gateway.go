package temporalweb

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	service "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"countersign/internal/core"
)

const (
	maxBody = 1 << 20
	// callTimeout is longer than Temporal holds a poll for a new event.
	callTimeout = 70 * time.Second
)

// workflows is Temporal's API as a signed-in person may use it. Every method that it does not
// define, those of later releases included, is refused. Each builds its own request from the fields that it knows.
type workflows struct {
	service.UnimplementedWorkflowServiceServer
	Options
	upstream service.WorkflowServiceClient
}

type operators struct {
	operatorservice.UnimplementedOperatorServiceServer
	Options
}

func (o Options) gateway() (http.Handler, error) {
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, &runtime.JSONPb{UnmarshalOptions: protojson.UnmarshalOptions{DiscardUnknown: true}}),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithErrorHandler(func(ctx context.Context, mux *runtime.ServeMux, marshaler runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
			runtime.DefaultHTTPErrorHandler(ctx, mux, marshaler, w, r, o.explain(ctx, err))
		}),
	)
	err := errors.Join(
		service.RegisterWorkflowServiceHandlerServer(context.Background(), mux, &workflows{Options: o, upstream: o.Temporal.WorkflowService()}),
		operatorservice.RegisterOperatorServiceHandlerServer(context.Background(), mux, &operators{Options: o}),
	)
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	}), maxBody), err
}

// explain never answers 401 or 403: the pages would leave for a login page instead of showing the reason.
func (o Options) explain(ctx context.Context, err error) error {
	switch code, cause := core.CodeOf(err), serviceerror.ToStatus(err); {
	case code == core.CodeNotFound:
		return status.Error(codes.NotFound, err.Error())
	case code != core.CodeInternal:
		return status.Error(codes.InvalidArgument, err.Error())
	case cause.Code() == codes.Unimplemented:
		return status.Error(codes.Unimplemented, "Countersign's Temporal Web only shows tasks and takes decisions")
	case cause.Code() == codes.PermissionDenied || cause.Code() == codes.Unauthenticated:
		return status.Error(codes.FailedPrecondition, "Temporal does not allow Countersign this call")
	case cause.Code() != codes.Unknown:
		return status.Error(cause.Code(), cause.Message())
	case ctx.Err() == nil:
		o.Log.Error("a request of Temporal Web failed", "error", err)
	}
	return status.Error(codes.Internal, "an internal error occurred; the service's log has it")
}

func (o Options) checkNamespace(asked string) error {
	if asked != o.Namespace {
		return core.Errorf(core.CodeNotFound, "there is no namespace %.80q", asked)
	}
	return nil
}

func (o *operators) ListSearchAttributes(ctx context.Context, in *operatorservice.ListSearchAttributesRequest) (*operatorservice.ListSearchAttributesResponse, error) {
	if err := o.checkNamespace(in.GetNamespace()); err != nil {
		return nil, err
	}
	return o.Temporal.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: o.Namespace})
}

func (w *workflows) GetSystemInfo(ctx context.Context, _ *service.GetSystemInfoRequest) (*service.GetSystemInfoResponse, error) {
	return w.upstream.GetSystemInfo(ctx, &service.GetSystemInfoRequest{})
}

func (w *workflows) GetClusterInfo(ctx context.Context, _ *service.GetClusterInfoRequest) (*service.GetClusterInfoResponse, error) {
	return w.upstream.GetClusterInfo(ctx, &service.GetClusterInfoRequest{})
}

func (w *workflows) DescribeNamespace(ctx context.Context, in *service.DescribeNamespaceRequest) (*service.DescribeNamespaceResponse, error) {
	if err := w.checkNamespace(in.GetNamespace()); err != nil {
		return nil, err
	}
	described, err := w.upstream.DescribeNamespace(ctx, &service.DescribeNamespaceRequest{Namespace: w.Namespace})
	// So that the pages do not ask for what is not passed on.
	if can := described.GetNamespaceInfo().GetCapabilities(); can != nil {
		can.WorkerHeartbeats, can.StandaloneActivities = false, false
	}
	return described, err
}

func (w *workflows) ListNamespaces(ctx context.Context, _ *service.ListNamespacesRequest) (*service.ListNamespacesResponse, error) {
	own, err := w.DescribeNamespace(ctx, &service.DescribeNamespaceRequest{Namespace: w.Namespace})
	return &service.ListNamespacesResponse{Namespaces: []*service.DescribeNamespaceResponse{own}}, err
}

// DescribeTaskQueue tells the pages that a worker is running.
func (w *workflows) DescribeTaskQueue(ctx context.Context, in *service.DescribeTaskQueueRequest) (*service.DescribeTaskQueueResponse, error) {
	if err := w.checkNamespace(in.GetNamespace()); err != nil {
		return nil, err
	}
	if name := in.GetTaskQueue().GetName(); name != core.TaskQueue {
		return nil, core.Errorf(core.CodeNotFound, "there is no task queue %.80q", name)
	}
	return w.upstream.DescribeTaskQueue(ctx, &service.DescribeTaskQueueRequest{Namespace: w.Namespace, TaskQueue: in.GetTaskQueue(), TaskQueueType: in.GetTaskQueueType()})
}
