package temporal

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"countersign/internal/embedded/postgres"
)

// own is a process that runs both servers and one workflow. It prints "working" when the first attempt
// at the activity begins, which never ends, and prints the result if a later attempt gives one.
func own(dir string) {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			fmt.Printf("%q\n", err)
			os.Exit(1)
		}
	}
	database, err := postgres.Start(ctx, dir, slog.Default())
	check(err)
	server, err := Start(ctx, optionsFor(database.URL("postgres")))
	check(err)
	c, err := dial(server)
	check(err)

	w := worker.New(c, queue, worker.Options{StickyScheduleToStartTimeout: time.Second})
	w.RegisterWorkflow(greet)
	w.RegisterActivityWithOptions(func(ctx context.Context, name string) (string, error) {
		if activity.GetInfo(ctx).Attempt > 1 {
			return greeting(ctx, name)
		}
		fmt.Println("working")
		for {
			activity.RecordHeartbeat(ctx)
			time.Sleep(tick)
		}
	}, activity.RegisterOptions{Name: "greeting"})
	check(w.Start())

	// If the workflow is already running, this joins it.
	run, err := c.ExecuteWorkflow(ctx, workflowOptions("survivor"), greet, "survivor")
	check(err)
	var result string
	check(run.Get(ctx, &result))
	fmt.Println(result)
	check(database.Stop())
	os.Exit(0)
}
