// Command bench runs the same jobs through Countersign and its peers. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	cases            []scenario
	systems          []system
	duration, warmUp time.Duration
	repeats          int
	clients, lines   int
	out              string
}

func main() {
	log.SetFlags(0)
	opts := options{cases: scenarios, systems: systems}
	choiceFlag("cases", &opts.cases, func(c scenario) string { return c.name })
	choiceFlag("systems", &opts.systems, func(s system) string { return s.name })
	flag.DurationVar(&opts.duration, "duration", 6*time.Second, "how long new tasks are submitted in each trial")
	flag.DurationVar(&opts.warmUp, "warmup", 3*time.Second, "how long the same load runs before it, unmeasured; Node gets five times as long")
	flag.IntVar(&opts.repeats, "repeats", 3, "trials of each case on each system")
	flag.IntVar(&opts.clients, "clients", 32, "tasks in flight, in the cases that measure tasks a second")
	flag.IntVar(&opts.lines, "lines", 1000, "payments in the batch")
	flag.StringVar(&opts.out, "out", "out", "the folder for the results, the logs and, meanwhile, the database")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := compare(ctx, opts)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// choiceFlag narrows a list to the items that are named, and keeps its order.
func choiceFlag[Item any](flagName string, items *[]Item, name func(Item) string) {
	var known []string
	for _, item := range *items {
		known = append(known, name(item))
	}
	flag.Func(flagName, "some of "+strings.Join(known, ","), func(value string) error {
		chosen := strings.Split(value, ",")
		for _, one := range chosen {
			if !slices.Contains(known, one) {
				return fmt.Errorf("%q is not one of %s", one, strings.Join(known, ", "))
			}
		}
		*items = slices.DeleteFunc(slices.Clone(*items), func(item Item) bool { return !slices.Contains(chosen, name(item)) })
		return nil
	})
}

func compare(ctx context.Context, opts options) error {
	if min(opts.repeats, opts.clients, opts.lines) < 1 || opts.duration <= 0 {
		return errors.New("-repeats, -clients, -lines and -duration must be above zero")
	}
	for _, s := range opts.systems {
		if err := s.compile(ctx); err != nil {
			return err
		}
	}
	stage, err := openStage(ctx, opts)
	if err != nil {
		return err
	}
	defer stage.close()

	began, found := time.Now(), results{}
	for repeat := range opts.repeats {
		for turn := range opts.systems {
			s := opts.systems[(repeat+turn)%len(opts.systems)]
			if err := stage.visit(ctx, s, found); err != nil {
				return fmt.Errorf("%s: %w\nIts log is %s", s.title, err, stage.logFile(s))
			}
		}
	}
	return stage.publish(ctx, found, time.Since(began))
}
