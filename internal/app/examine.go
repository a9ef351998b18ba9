package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"countersign/internal/admin"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/embedded/postgres"
	"countersign/internal/llm"
	"countersign/internal/memoria"
	"countersign/internal/sources"
	"countersign/internal/store"
)

// Grades of a finding.
const (
	GradeOK   = "ok"
	GradeWarn = "warn"
	GradeFail = "FAIL"
)

const examineTimeout = 90 * time.Second

// Finding is how one part of an installation is doing.
type Finding struct {
	Grade string `json:"grade"`
	Part  string `json:"part"`
	Text  string `json:"text"`
}

type examination struct {
	cfg      *config.Config
	secrets  core.Secrets
	findings []Finding
}

func (e *examination) add(part, ifWell string, err error) {
	if err != nil {
		e.findings = append(e.findings, Finding{GradeFail, part, e.secrets.Mask(err.Error())})
	} else {
		e.findings = append(e.findings, Finding{GradeOK, part, ifWell})
	}
}

func (e *examination) warn(part, text string) {
	e.findings = append(e.findings, Finding{GradeWarn, part, e.secrets.Mask(text)})
}

// Examine tries each thing that a configuration relies on, and changes none of them.
// A stdio source among running is not started a second time.
func Examine(ctx context.Context, cfg *config.Config, dataDir string, running []core.SourceHealth) []Finding {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	e := &examination{cfg: cfg, secrets: core.Secrets{}.With(cfg.Secrets()...)}
	e.add("configuration", cmp.Or(cfg.Path, "there is no file, so the defaults apply"), nil)
	e.stores(ctx, dataDir)
	for _, status := range llm.New(cfg.LLM.Providers()).Check(ctx) {
		e.add("model "+status.Provider, "it answers", status.Err)
	}
	if len(cfg.LLM.Providers()) == 0 {
		e.warn("model", "there is no [llm], so only plans and skills run")
	}
	if client := memoriaOf(cfg); client != nil {
		_, err := client.Allowed(ctx, memoria.Agent{ID: cfg.AgentID, Key: cfg.MemoriaKey})
		e.add("Memoria", "it takes agent_id and memoria_admin_key", err)
	}
	e.sources(ctx, dataDir, running)
	return e.findings
}

func (e *examination) stores(ctx context.Context, dataDir string) {
	if url := e.cfg.Database.URL; url != "" {
		e.add("Postgres", "it answers", store.Reach(ctx, url))
	} else {
		programs, err := postgres.Find(PostgresDir(dataDir))
		e.add("Postgres", "private, from "+programs, err)
	}
	if settings := e.cfg.Temporal; settings.Address != "" {
		temporal, err := DialTemporal(ctx, settings, maskedLogger(nil, e.secrets.Mask))
		if e.add("Temporal", "it answers at "+settings.Address, err); err == nil {
			temporal.Close()
		}
	}
}

func (e *examination) sources(ctx context.Context, dataDir string, running []core.SourceHealth) {
	var untried []config.Source
	for _, source := range e.cfg.Sources {
		at := slices.IndexFunc(running, func(health core.SourceHealth) bool { return health.Name == source.Name })
		if at >= 0 && source.Command != "" {
			e.add("source "+source.Name, "the running service has started it", errorFrom(running[at].LastError))
		} else {
			untried = append(untried, source)
		}
	}
	var mu sync.Mutex
	tools, broken := map[string][]core.Tool{}, map[string][]error{}
	pool := sources.New(untried, sources.Options{
		AgentID: e.cfg.AgentID, Dir: e.cfg.Dir, Hidden: PrivatePaths(e.cfg, dataDir), Mask: e.secrets.Mask,
		OnTools: func(_ context.Context, source string, listed []core.Tool, faults []error) error {
			mu.Lock()
			defer mu.Unlock()
			tools[source], broken[source] = admin.Sound(listed, faults)
			return nil
		},
	})
	pool.Start()
	pool.WaitReady(ctx)
	health := pool.Health()
	pool.Close()
	names := []string{core.ToolRecall, core.ToolRemember, core.ToolForget, core.ToolShare}
	for _, source := range health {
		part := "source " + source.Name
		e.add(part, fmt.Sprintf("%s, MCP %s", core.Count(len(tools[source.Name]), "tool"), source.Protocol), cmp.Or(errorFrom(source.LastError), ctx.Err()))
		for _, fault := range broken[source.Name] {
			e.warn(part, "a tool is left out: "+fault.Error())
		}
		for _, tool := range tools[source.Name] {
			names = append(names, tool.FullName())
		}
	}
	if len(tools) == len(e.cfg.Sources) {
		e.patterns(names)
	}
}

// patterns finds a rule that guards nothing, as after a typing mistake.
func (e *examination) patterns(tools []string) {
	check := func(key, pattern string) {
		if !slices.ContainsFunc(tools, func(tool string) bool { return core.MatchTool(pattern, tool) }) {
			e.warn("policy", e.cfg.ErrorAt(key, errors.New("it matches no tool")).Error())
		}
	}
	for i, override := range e.cfg.Boundary.Overrides {
		check(fmt.Sprintf("boundary.tool_overrides[%d].tool", i), override.Tool)
	}
	for i, rule := range e.cfg.Boundary.Rules {
		check(fmt.Sprintf("boundary.rules[%d].tool", i), rule.Tool)
	}
}

func errorFrom(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
