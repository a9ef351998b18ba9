package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

// ParentHeader is where W3C Trace Context carries a span's identity.
const ParentHeader = "traceparent"

// Kinds of span.
const (
	Server   = trace.SpanKindServer
	Client   = trace.SpanKindClient
	Internal = trace.SpanKindInternal
)

const flushTimeout = 3 * time.Second

// tracer is nil unless tracing is on. It is not OpenTelemetry's global one, which libraries would use too.
var tracer atomic.Pointer[trace.Tracer]

// StartTracing sends a share of traces to a collector, over OTLP/gRPC. Spans that it cannot take are dropped.
func StartTracing(ctx context.Context, endpoint string, share float64, instance string, log *slog.Logger) (stop func(), err error) {
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint))
	if err != nil {
		return nil, fmt.Errorf("start tracing: %w", err)
	}
	seldom := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { log.Warn("traces are being lost", "error", err) })
	}))
	self := resource.NewSchemaless(attribute.String("service.name", "countersign"), attribute.String("service.instance.id", instance))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(self), sdk.WithSampler(sdk.ParentBased(sdk.TraceIDRatioBased(share))))
	tracer.Store(new(provider.Tracer("countersign")))
	return func() {
		tracer.Store(nil)
		flushing, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		_ = provider.Shutdown(flushing) // The error handler has said why.
	}, nil
}

// Tracing reports whether tracing is on.
func Tracing() bool { return tracer.Load() != nil }

// Parent names the span in ctx, so that work in another process, or weeks later, can Resume it.
func Parent(ctx context.Context) string {
	if !Tracing() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[ParentHeader]
}

// Resume returns a context whose spans are children of parent.
func Resume(ctx context.Context, parent string) context.Context {
	if !Tracing() {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{ParentHeader: parent})
}

// Span is a piece of work. While tracing is off it does nothing, and allocates nothing.
type Span struct{ open trace.Span }

// Start begins a span that is named "VERB OBJECT".
func Start(ctx context.Context, kind trace.SpanKind, verb, object string) (context.Context, Span) {
	current := tracer.Load()
	if current == nil {
		return ctx, Span{}
	}
	ctx, open := (*current).Start(ctx, verb+" "+object, trace.WithSpanKind(kind))
	return ctx, Span{open}
}

// Set adds an attribute.
func (s Span) Set(key, value string) {
	if s.open != nil {
		s.open.SetAttributes(attribute.String(key, value))
	}
}

// Count adds an attribute that is a number.
func (s Span) Count(key string, value int64) {
	if s.open != nil {
		s.open.SetAttributes(attribute.Int64(key, value))
	}
}

// End takes no error, whose text could hold data.
func (s Span) End(failed bool) {
	if s.open == nil {
		return
	}
	if failed {
		s.open.SetStatus(codes.Error, "")
	}
	s.open.End()
}
