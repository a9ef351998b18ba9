package main

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/template"
	"time"

	"github.com/prometheus/procfs"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"short": short}).ParseFS(templateFiles, "*.tmpl"))

// A table sets the systems side by side on one job.
type table struct {
	Title, Unit string
	// Timed is true if the table is about how long a task takes, and not how many are done.
	Timed bool
	Rows  []row
}

type row struct {
	Label string
	Ours  bool
	figures
}

// ways name how Countersign does the job in a case.
var ways = map[string]string{known: ", learned", latency: ", learned", planned: ", planned", stepwise: ", call by call"}

func (r results) tables(opts options) (tables []table) {
	add := func(t table, cases ...string) {
		for _, s := range systems {
			for _, name := range cases {
				if f, ran := r.of(s.name, name); ran && s.name == ours {
					t.Rows = append(t.Rows, row{s.title + ways[name], true, f})
				} else if ran {
					t.Rows = append(t.Rows, row{s.title, false, f})
				}
			}
		}
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	add(table{Title: fmt.Sprintf("Three calls, instant model, %d clients", opts.clients), Unit: "task"}, known, planned, stepwise)
	add(table{Title: fmt.Sprintf("Three calls, %d ms model, one client", slowModel.Milliseconds()), Unit: "task", Timed: true}, latency)
	add(table{Title: fmt.Sprintf("%d approved payments, 16 at a time", opts.lines), Unit: "line"}, batch)
	return tables
}

// publish writes the ratios, the report and the chart, and prints the report.
func (s *stage) publish(ctx context.Context, found results, took time.Duration) error {
	machine, err := s.describeMachine(ctx)
	if err != nil {
		return err
	}
	tables, ratios := found.tables(s.options), found.ratios()
	var report, drawing bytes.Buffer
	encoded, err := json.MarshalIndent(ratios, "", "  ")
	err = errors.Join(err,
		templates.ExecuteTemplate(&drawing, "chart.svg.tmpl", layOut(tables)),
		templates.ExecuteTemplate(&report, "report.md.tmpl", body{
			"Machine": machine, "Tables": tables, "Ratios": ratios,
			"Repeats": s.repeats, "Duration": s.duration, "WarmUp": s.warmUp, "Took": took.Round(time.Second),
		}))
	if err != nil {
		return err
	}
	fmt.Print("\n", report.String())
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(s.out, name), data, 0o644) }
	return errors.Join(write("ratios.json", append(encoded, '\n')), write("report.md", report.Bytes()), write("chart.svg", drawing.Bytes()))
}

func (s *stage) describeMachine(ctx context.Context) (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	processors, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	var version, fsync, synchronous string
	const settings = "SELECT current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit')"
	if err := errors.Join(cpuErr, memoryErr, s.sql(ctx, settings, &version, &fsync, &synchronous)); err != nil {
		return "", err
	}
	// Node may be missing if LangGraph was not chosen.
	node, _ := exec.CommandContext(ctx, "node", "--version").Output()
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s/%s. Postgres %s with `fsync` %s and `synchronous_commit` %s, %s, Node %s.",
		runtime.NumCPU(), cmp.Or(processors[0].ModelName, "unnamed"), float64(*memory.MemTotal)/(1<<20), runtime.GOOS, runtime.GOARCH,
		strings.Fields(version)[0], fsync, synchronous, runtime.Version(), cmp.Or(strings.TrimSpace(string(node)), "absent")), nil
}
