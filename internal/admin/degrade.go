package admin

import (
	"context"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Modes, from best to worst.
const (
	ModeNormal     = "normal"
	ModeDegraded   = "source_degraded"
	ModeChatOnly   = "memoria_readonly_chat"
	ModeKillSwitch = "kill_switch"
)

// Degradation is how far the service's reach has shrunk.
type Degradation struct {
	Mode       string              `json:"mode" enum:"normal,source_degraded,memoria_readonly_chat,kill_switch"`
	KillSwitch bool                `json:"kill_switch" doc:"Whether the global switch is on."`
	Switches   []core.Switch       `json:"kill_switches" doc:"Every switch that is on, the narrower ones too."`
	Sources    []core.SourceHealth `json:"sources"`
}

// Describe adds what the pins know to the health of this process's own sources.
func (s *Service) Describe(own []core.SourceHealth) []core.SourceHealth {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range own {
		own[i].Broken = s.broken[own[i].Name]
	}
	return own
}

// AllOut reports whether there are configured sources, and every one is out.
func (s *Service) AllOut() bool { return s.mode(nil) == ModeChatOnly }

// Degradation reports on the sources and switches that concern the caller.
func (s *Service) Degradation(ctx context.Context, caller core.Principal) (Degradation, error) {
	authority, err := s.store.Authority(ctx)
	if err != nil {
		return Degradation{}, err
	}
	concerns := func(namespace core.Namespace) bool { return slices.ContainsFunc(caller.Namespaces, namespace.Related) }
	report := Degradation{Switches: []core.Switch{}, Sources: []core.SourceHealth{}, Mode: s.mode(authority.Switches)}
	report.KillSwitch = report.Mode == ModeKillSwitch
	for _, on := range authority.Switches {
		if concerns(on.Namespace) {
			report.Switches = append(report.Switches, on)
		}
	}
	for _, health := range s.Health() {
		if home, _ := s.policy.Source(health.Name); concerns(home.Namespace) {
			report.Sources = append(report.Sources, health)
		}
	}
	return report, nil
}

func (s *Service) mode(switches []core.Switch) string {
	health := s.Health()
	switch {
	case slices.ContainsFunc(switches, func(on core.Switch) bool { return on.Source == "" && on.Namespace == core.Everywhere }):
		return ModeKillSwitch
	case !slices.ContainsFunc(health, func(h core.SourceHealth) bool { return h.Unhealthy }):
		return ModeNormal
	case slices.ContainsFunc(health, func(h core.SourceHealth) bool { return !h.Unhealthy }):
		return ModeDegraded
	}
	return ModeChatOnly
}

// RecordHealth audits a source's going out or coming back, and wakes the tasks that waited for it.
func (s *Service) RecordHealth(health core.SourceHealth) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		authority, err := tx.Authority(ctx)
		if err != nil {
			return err
		}
		action := "source.out"
		if !health.Unhealthy {
			action = "source.back"
			tx.WakePaused()
		}
		home, _ := s.policy.Source(health.Name)
		tx.Audit(store.Act{Actor: core.System, Action: action, Namespace: home.Namespace, Detail: store.Detail{
			"source": health.Name, "last_error": health.LastError, "mode": s.mode(authority.Switches),
		}})
		return nil
	})
	if err != nil {
		s.log.Warn("a change in a source's health could not be audited", "source", health.Name, "error", err)
	}
}
