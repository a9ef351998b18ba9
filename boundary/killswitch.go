package boundary

import "fmt"

// Red line 5, the kill switch. It holds calls and never denies them, so their tasks resume.
// The ledger reads the switches under a lock that setting one must wait for.

func checkKillSwitch(g *Gate, tool *Tool, _ judged, verdict *Verdict) {
	if why := g.Halted(tool); why != "" {
		verdict.Hold = &Reason{LineKillSwitch, why}
	}
}

// Halted says which kill switch holds the task's calls of a tool, or "" if none does.
// With no tool, it speaks of the task as a whole.
func (g *Gate) Halted(tool *Tool) string {
	for _, on := range g.Authority.Switches {
		covers := on.Namespace.Covers(g.facts.Task.Namespace) || tool != nil && on.Namespace.Covers(tool.Home.Namespace)
		switch {
		case covers && on.Source == "":
			return fmt.Sprintf("%s turned the kill switch on", on.By)
		case covers && tool != nil && on.Source == tool.Source:
			return fmt.Sprintf("%s turned the kill switch on for source %s", on.By, on.Source)
		}
	}
	return ""
}
