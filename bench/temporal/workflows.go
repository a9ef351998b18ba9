package main

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"countersign/bench/peer"
)

const approval = "approval"

// activity returns a function that runs a method of peer.Clients as an activity.
func activity[In, Out any](ctx workflow.Context, name string) func(In) (Out, error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	return func(in In) (out Out, err error) {
		err = workflow.ExecuteActivity(ctx, name, in).Get(ctx, &out)
		return out, err
	}
}

func callTool(ctx workflow.Context) func(peer.Call) (string, error) {
	return activity[peer.Call, string](ctx, "CallTool")
}

func agent(ctx workflow.Context, request string) (string, error) {
	return peer.Converse(request, activity[[]peer.Message, peer.Message](ctx, "AskModel"), callTool(ctx))
}

func paymentRun(ctx workflow.Context, run string) (string, error) {
	due, failure := peer.Payments(run, callTool(ctx))
	if failure != nil {
		return "", failure
	}
	workflow.GetSignalChannel(ctx, approval).Receive(ctx, nil)
	lanes := workflow.NewWaitGroup(ctx)
	for range peer.AtOnce {
		lanes.Go(ctx, func(ctx workflow.Context) {
			for len(due) > 0 && failure == nil {
				payment := due[0]
				due = due[1:]
				_, err := callTool(ctx)(payment)
				failure = cmp.Or(failure, err)
			}
		})
	}
	lanes.Wait(ctx)
	return "Paid.", failure
}
