//go:build unix

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"countersign/internal/core"
)

// settling keeps a write that was already on its way from passing for a recovery.
const settling = 500 * time.Millisecond

func (c *campaign) report(took time.Duration, t tally, memory []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nSeed %d: %d faults over %d writes in %d runs and %s, with %s.\n",
		*seed, c.faultCount(), c.bank.writes(), len(c.runs), took.Round(time.Second), core.Count(len(c.violations), "violation"))
	styles, endings := map[style]int{}, map[core.Status]int{}
	for _, r := range c.runs {
		styles[r.style]++
		endings[r.task.Status]++
	}
	fmt.Fprintf(table, "Runs by style: %v\nRuns by ending: %v\nAudit events: %d\n", styles, endings, t.events)
	fmt.Fprintf(table, "Writes in doubt: %d needed a person, %d were settled by a late answer after a person was asked, %d by a verify read, and %d arrived again under their key.\n\n",
		t.byPerson, t.unknown-t.byPerson, t.byVerify, t.byKey)
	fmt.Fprintln(table, "fault\tstruck\tuntil the run's next write")
	for _, f := range c.faults {
		fmt.Fprintf(table, "%s\t%d\t%s\n", f.name, c.count(f.name), c.recoveries(f))
	}
	if len(memory) > 1 {
		fmt.Fprintln(table, "\n"+strings.Join(memory, "\n"))
	}
	_ = table.Flush()
	return text.String()
}

// recoveries sums up how long the runs that a kind of fault struck stood still.
func (c *campaign) recoveries(f fault) string {
	var times []time.Duration
	for _, r := range c.runs {
		r.record.Lock()
		next := slices.IndexFunc(r.arrived, func(at time.Time) bool { return at.Sub(r.since) > settling })
		if r.fault.name == f.name && !r.since.IsZero() && next >= 0 {
			times = append(times, r.arrived[next].Sub(r.since).Round(100*time.Millisecond))
		}
		r.record.Unlock()
	}
	if slices.Sort(times); len(times) == 0 {
		return ""
	}
	return fmt.Sprintf("%s to %s, median %s, of %d", times[0], times[len(times)-1], times[len(times)/2], len(times))
}
