package admin

import (
	"cmp"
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

// Flip turns one kill switch on or off. Each switch is its own: turning one off leaves the others.
type Flip struct {
	Enabled   bool           `json:"enabled"`
	Source    string         `json:"source,omitempty"`
	Namespace core.Namespace `json:"namespace,omitempty"`
	Reason    string         `json:"reason,omitempty" maxLength:"1000"`
}

// SetKillSwitch returns once no call that the switch covers can be claimed, by any process.
func (s *Service) SetKillSwitch(ctx context.Context, caller core.Principal, flip Flip) (Degradation, error) {
	kill := core.Switch{Source: flip.Source, Namespace: cmp.Or(flip.Namespace, core.Everywhere), By: caller.ID}
	reach := kill.Namespace
	if home, configured := s.policy.Source(flip.Source); configured && flip.Namespace == "" {
		reach = home.Namespace
	} else if !configured && flip.Source != "" && flip.Enabled {
		return Degradation{}, core.Errorf(core.CodeNotFound, "there is no source %.128q", flip.Source)
	}
	if err := caller.MayAdminister(reach); err != nil {
		return Degradation{}, err
	}
	err := s.store.Govern(ctx, func(tx *store.Tx) error {
		tx.SetSwitch(kill, flip.Enabled)
		action := "killswitch.off"
		if flip.Enabled {
			action = "killswitch.on"
		}
		tx.Audit(store.Act{Actor: caller.ID, Action: action, Namespace: reach, Detail: store.Detail{
			"source": kill.Source, "namespace": kill.Namespace, "reason": flip.Reason,
		}})
		return nil
	})
	if err != nil {
		return Degradation{}, err
	}
	return s.Degradation(ctx, caller)
}
