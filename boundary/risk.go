package boundary

import (
	"fmt"
	"slices"

	"countersign/internal/core"
)

var (
	dangerousVerbs = core.WordSet(`delete drop purge revoke shutdown pay transfer destroy erase wipe truncate terminate
		remove rm kill refund withdraw wire disburse remit deactivate reboot restart`)
	outboundVerbs = core.WordSet(`export send upload push webhook share exfil exfiltrate publish`)
	readVerbs     = core.WordSet(`get list read search find fetch query lookup show describe view check count preview
		calculate estimate validate verify inspect is has`)
	// After one of these verbs, a risky word is a noun: update_pay_rate changes a rate and pays nobody.
	editVerbs = core.WordSet(`update modify edit set rename add annotate tag record log`)
	// These make a payment when its noun follows: create_payment.
	startVerbs   = core.WordSet(`create make submit initiate execute run issue release schedule process send approve post`)
	paymentNouns = core.WordSet(`payment payments payout payouts transfers refunds withdrawal`)
	// Some servers put the noun first. In record_delete and transfer_get, the verb is the last word.
	nounsToo     = core.WordSet(`record tag log list view query set check`)
	onlyVerbs    = core.WordSet(`delete purge revoke destroy erase wipe truncate terminate remove rm deactivate drop send`)
	onlyReads    = core.WordSet(`get describe retrieve`)
	conjunctions = core.WordSet(`and then or`)
)

func rank(risk core.Risk) int {
	return slices.Index([]core.Risk{core.RiskRead, core.RiskWrite, core.RiskOutbound, core.RiskDangerous}, risk)
}

// defaultRisk reads a tool's hints, and then lets its name raise the result.
func defaultRisk(tool core.Tool) (risk core.Risk, basis string) {
	switch {
	case isTrue(tool.Hints.ReadOnly):
		risk, basis = core.RiskRead, "its source marks it read-only"
	case isTrue(tool.Hints.Destructive):
		risk, basis = core.RiskDangerous, "its source marks it destructive"
	default:
		risk, basis = core.RiskWrite, "its source does not mark it read-only"
	}
	for _, clause := range clauses(tool.Name) {
		if named, word := clauseRisk(clause); rank(named) > rank(risk) {
			risk, basis = named, fmt.Sprintf("its name says %q", word)
		}
	}
	return risk, basis
}

// clauses splits a name where a second verb may begin: get_and_purge is get, and purge.
func clauses(name string) [][]string {
	all := [][]string{nil}
	for _, word := range core.Words(name) {
		if conjunctions[word] {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], word)
		}
	}
	return all
}

// clauseRisk lets the verb decide. Words before it, as in github_delete_repo, are passed over.
func clauseRisk(words []string) (risk core.Risk, because string) {
	risk = core.RiskRead
	started := false
	for _, word := range words {
		switch last := words[len(words)-1]; {
		case onlyReads[last] && !onlyVerbs[words[0]]:
			return risk, ""
		case nounsToo[word] && onlyVerbs[last]:
		case risk == core.RiskRead && !started && (readVerbs[word] || editVerbs[word]):
			return risk, ""
		case dangerousVerbs[word], started && paymentNouns[word]:
			return core.RiskDangerous, word
		case outboundVerbs[word] && because == "":
			risk, because = core.RiskOutbound, word
		}
		started = started || startVerbs[word]
	}
	return risk, because
}

func isTrue(hint *bool) bool { return hint != nil && *hint }
