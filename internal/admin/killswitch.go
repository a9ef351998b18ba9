package admin

import (
	"cmp"
	"context"

	"countersign/internal/core"
	"countersign/internal/store"
)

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
