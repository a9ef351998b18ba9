// Command dbos is the agent on DBOS, with a step for each call.
// It is a module of its own, so that the newer libraries which DBOS needs do not change the other systems.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"countersign/bench/peer"
)

const approval = "approval"

type engine struct {
	dbos    dbos.Context
	clients *peer.Clients
}

func main() { log.Fatal(serve(context.Background())) }

func serve(ctx context.Context) (err error) {
	e := &engine{}
	if e.clients, err = peer.Connect(ctx); err != nil {
		return err
	}
	if e.dbos, err = dbos.NewContext(ctx, dbos.Config{AppName: "agents", DatabaseURL: os.Getenv("DATABASE_URL")}); err != nil {
		return err
	}
	dbos.RegisterWorkflow(e.dbos, e.agent)
	dbos.RegisterWorkflow(e.dbos, e.paymentRun)
	if err := dbos.Launch(e.dbos); err != nil {
		return err
	}
	return peer.Serve(e)
}

// step returns a function that runs do as a step.
func step[In, Out any](ctx dbos.Context, name string, do func(context.Context, In) (Out, error)) func(In) (Out, error) {
	return func(in In) (Out, error) {
		return dbos.RunAsStep(ctx, func(ctx context.Context) (Out, error) { return do(ctx, in) }, dbos.WithStepName(name))
	}
}

func (e *engine) agent(ctx dbos.Context, request string) (string, error) {
	return peer.Converse(request, step(ctx, "model", e.clients.AskModel), step(ctx, "tool", e.clients.CallTool))
}

func (e *engine) paymentRun(ctx dbos.Context, run string) (string, error) {
	due, err := peer.Payments(run, step(ctx, "list", e.clients.CallTool))
	if err != nil {
		return "", err
	}
	if _, err := dbos.Recv[bool](ctx, approval, time.Hour); err != nil {
		return "", err
	}
	// Waiting for the oldest is deterministic, and saves the checkpoint that dbos.Select would write for each line.
	var flying []<-chan dbos.StepOutcome[string]
	for _, payment := range due {
		if len(flying) == peer.AtOnce {
			if err := (<-flying[0]).Err; err != nil {
				return "", err
			}
			flying = flying[1:]
		}
		outcome, err := dbos.Go(ctx, func(ctx context.Context) (string, error) { return e.clients.CallTool(ctx, payment) }, dbos.WithStepName("pay"))
		if err != nil {
			return "", err
		}
		flying = append(flying, outcome)
	}
	for _, outcome := range flying {
		err = errors.Join(err, (<-outcome).Err)
	}
	return "Paid.", err
}

func (e *engine) StartAgent(_ context.Context, id, request string) (peer.Result, error) {
	return e.start(id, e.agent, request)
}

func (e *engine) StartPayments(_ context.Context, id, run string) (peer.Result, error) {
	return e.start(id, e.paymentRun, run)
}

func (e *engine) Approve(_ context.Context, id string) error {
	return dbos.Send(e.dbos, id, true, approval)
}

func (e *engine) start(id string, workflow dbos.Workflow[string, string], input string) (peer.Result, error) {
	handle, err := dbos.RunWorkflow(e.dbos, workflow, input, dbos.WithWorkflowID(id))
	return func(context.Context) (string, error) { return handle.GetResult() }, err
}
