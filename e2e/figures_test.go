package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// These measure the service's own process, through Linux's /proc. Each runs once: use -benchtime 1x.

// figureMegabytes reads a field of the service's status, such as VmRSS (now) or VmHWM (at most).
func figureMegabytes(b testing.TB, s *rig.Service, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(b, err)
	kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kilobytes * 1024 / 1e6
}

func figureCPU(b testing.TB, s *rig.Service) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.PID()))
	require.NoError(b, err)
	fields := strings.Fields(string(stat))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return time.Duration(user+system) * 10 * time.Millisecond
}

func figureMedian(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func figureService(b *testing.B, config string) (s *rig.Service, alice, bob rig.Person) {
	s = rig.New(b)
	resetLedger(s)
	alice, bob = s.Serve(config).Pair(b)
	b.ReportMetric(0, "ns/op")
	return s, alice, bob
}

// figureEnd waits for a long task at little cost to it.
func figureEnd(p rig.Person, task core.Task, status core.Status) {
	for task = p.Task(task); task.Status == core.StatusRunning; {
		task = rig.Get[core.Task](p, "/api/tasks/"+task.ID+"?wait=10m")
	}
	require.Equal(p.T, status, task.Status, task.Error)
}

func BenchmarkStartAndResume(b *testing.B) {
	s, alice, _ := figureService(b, "")
	var starts, resumes []time.Duration
	for range 5 {
		s.Stop()
		began := time.Now()
		s.Launch()
		starts = append(starts, time.Since(began))
	}
	time.Sleep(10 * time.Second)
	b.ReportMetric(figureMegabytes(b, s, "VmRSS"), "MB-idle")

	// A read that hangs is killed in flight, and the time runs from the restart until it is sent again.
	var hang atomic.Bool
	s.Ledger.Add("list_invoices", mcptest.Read, func(ctx context.Context, args json.RawMessage) (any, error) {
		if hang.Load() {
			return mcptest.Hangs(ctx, args)
		}
		return "none", nil
	})
	for round := range 5 {
		hang.Store(true)
		task := alice.Start(tasks.Submission{Plan: rig.Plan(runSteps(1, "")[0])})
		rig.Until(b, "the read", func() bool { return len(s.Ledger.Calls("list_invoices")) > 2*round })
		time.Sleep(time.Duration(round) * 400 * time.Millisecond)
		s.Kill()
		hang.Store(false)
		began := time.Now()
		s.Launch()
		alice.Await(task, core.StatusSucceeded)
		resumes = append(resumes, time.Since(began))
	}
	b.ReportMetric(figureMedian(starts).Seconds(), "s-to-ready")
	b.ReportMetric(slices.Max(resumes).Seconds(), "s-to-resume-max")
}

func BenchmarkPaymentRun(b *testing.B) {
	for _, lines := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			s, alice, bob := figureService(b, "[[boundary.tool_overrides]]\ntool = 'ledger.pay_invoice'\namount = 'args.amount'")
			idle, used, began := figureMegabytes(b, s, "VmRSS"), figureCPU(b, s), time.Now()
			task := alice.Start(tasks.Submission{Plan: rig.Plan(runSteps(lines, `, "concurrency": 16`)...), Confirmed: true})
			figureEnd(alice, task, core.StatusWaiting)
			b.ReportMetric(time.Since(began).Seconds(), "s-to-preview")
			bob.Decide(task, core.KindApprove, core.DecisionApprove)
			figureEnd(alice, task, core.StatusSucceeded)
			b.ReportMetric(time.Since(began).Seconds(), "s-in-all")
			b.ReportMetric((figureCPU(b, s) - used).Seconds(), "s-cpu")
			b.ReportMetric(figureMegabytes(b, s, "VmHWM")-idle, "MB-more")
			require.Len(b, s.Ledger.Calls("pay_invoice"), lines)
		})
	}
}

func BenchmarkGroup(b *testing.B) {
	for _, items := range []int{100, 1000} {
		b.Run(fmt.Sprint(items, "-items"), func(b *testing.B) {
			_, alice, _ := figureService(b, "")
			began := time.Now()
			figureEnd(alice, alice.Start(tasks.Submission{Confirmed: true, Plan: rig.Plan(groupStep(fmt.Sprintf("lists.range(%d)", items), "",
				`{"id": "post", "tool": "ledger.post_entry", "args": {"n": "{{ item }}"}}`, balanceStep))}), core.StatusSucceeded)
			b.ReportMetric(float64(time.Since(began).Milliseconds())/float64(items), "ms/item")
		})
	}
}

func BenchmarkWaitingTasks(b *testing.B) {
	const waiting = 10_000
	s, alice, bob := figureService(b, "")
	parked := parkTasks(alice, waiting)
	time.Sleep(20 * time.Second)
	const watched = 2 * time.Minute // Go collects garbage at least this often, so a shorter time may miss that.
	used := figureCPU(b, s)
	time.Sleep(watched)
	b.ReportMetric(100*(figureCPU(b, s)-used).Seconds()/watched.Seconds(), "%-of-a-core")
	b.ReportMetric(figureMegabytes(b, s, "VmRSS"), "MB")

	// The oldest tasks are no longer in the worker's cache.
	arrived := make(chan time.Time, 1)
	s.Ledger.Add("pay_invoice", mcptest.Dangerous, handle(func(struct{}) (any, error) { arrived <- time.Now(); return "paid", nil }))
	var delays []time.Duration
	for _, task := range parked[:101] {
		request, began := bob.Request(task, core.KindApprove), time.Now()
		bob.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
		delays = append(delays, (<-arrived).Sub(began))
		alice.Await(task, core.StatusSucceeded)
	}
	b.ReportMetric(float64(figureMedian(delays).Microseconds())/1000, "ms-decision-to-call")
}

// BenchmarkLearningDelay times the way from the end of a job's sixth example to its active skill.
func BenchmarkLearningDelay(b *testing.B) {
	s, _, _ := figureService(b, "")
	s.Ledger.Add("list_invoices", mcptest.Read, mcptest.Returns("none"))
	var delays []time.Duration
	for round := range 9 {
		namespace := core.Namespace(fmt.Sprint(rig.Finance, "/desk", round))
		clerk := s.User(b, "clerk", namespace, "finance")
		for n := range 6 {
			vendor := fmt.Sprint("V-", 1000+10*round+n)
			clerk.Await(clerk.Ask("List the invoices of "+vendor, modeltest.Call("ledger__list_invoices", fmt.Sprintf(`{"vendor":%q}`, vendor)), modeltest.Say("None.")), core.StatusSucceeded)
		}
		began := time.Now()
		rig.Until(b, "the skill", func() bool {
			return slices.ContainsFunc(rig.List[core.Listing](s.Admin(b), "/api/skills"), func(skill core.Listing) bool {
				return skill.Namespace == namespace && skill.Status == core.SkillActive
			})
		})
		delays = append(delays, time.Since(began))
	}
	b.ReportMetric(float64(slices.Max(delays).Milliseconds()), "ms-to-skill-max")
}

func BenchmarkClientCommand(b *testing.B) {
	_, alice, _ := figureService(b, "")
	var times []time.Duration
	for range 21 {
		began := time.Now()
		cliOK(alice, "tasks")
		times = append(times, time.Since(began))
	}
	b.ReportMetric(float64(figureMedian(times).Milliseconds()), "ms-a-command")
}
