// Command temporal is the standard Temporal agent. Like Countersign, it holds the server, a worker and the API in one process.
package main

import (
	"context"
	"log"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"countersign/bench/peer"
	"countersign/internal/embedded"
	"countersign/internal/embedded/temporal"
)

const namespace, queue = "agents", "agents"

func main() { log.Fatal(serve(context.Background())) }

func serve(ctx context.Context) error {
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	server, err := temporal.Start(ctx, embedded.TemporalOptions{DatabaseURL: os.Getenv("DATABASE_URL"), Namespace: namespace, Logger: logger})
	if err != nil {
		return err
	}
	connected, err := client.DialContext(ctx, client.Options{
		HostPort: server.Address, Namespace: namespace,
		ConnectionOptions: client.ConnectionOptions{TLS: server.TLS, GrpcCompression: &client.GrpcCompressionNone{}},
		Logger:            sdklog.NewStructuredLogger(logger),
	})
	if err != nil {
		return err
	}
	clients, err := peer.Connect(ctx)
	if err != nil {
		return err
	}
	// The default 1,000 slots of each kind are more than the load can fill.
	pollers := worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{InitialNumberOfPollers: 16, MinimumNumberOfPollers: 8})
	running := worker.New(connected, queue, worker.Options{
		WorkflowTaskPollerBehavior:                  pollers,
		ActivityTaskPollerBehavior:                  pollers,
		MaxEagerActivityReservationsPerWorkflowTask: new(peer.AtOnce),
	})
	running.RegisterWorkflow(agent)
	running.RegisterWorkflow(paymentRun)
	running.RegisterActivity(clients)
	if err := running.Start(); err != nil {
		return err
	}
	return peer.Serve(engine{connected})
}

type engine struct{ temporal client.Client }

func (e engine) StartAgent(ctx context.Context, id, request string) (peer.Result, error) {
	return e.start(ctx, id, agent, request)
}

func (e engine) StartPayments(ctx context.Context, id, run string) (peer.Result, error) {
	return e.start(ctx, id, paymentRun, run)
}

func (e engine) Approve(ctx context.Context, id string) error {
	return e.temporal.SignalWorkflow(ctx, id, "", approval, nil)
}

func (e engine) start(ctx context.Context, id string, workflow any, input string) (peer.Result, error) {
	run, err := e.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: queue, EnableEagerStart: true}, workflow, input)
	return func(ctx context.Context) (output string, err error) {
		err = run.Get(ctx, &output)
		return output, err
	}, err
}
