package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/core"
)

// EvidenceReport is the outcome of checking a bundle.
type EvidenceReport struct {
	OK        bool   `json:"ok"`
	TaskID    string `json:"task_id"`
	Requester string `json:"requester"`
	// Status is empty if the task had not ended.
	Status core.Status    `json:"status"`
	MadeAt time.Time      `json:"made_at"`
	Counts map[string]int `json:"counts"`
	Key    SigningKey     `json:"key"`
	// KeyChecked is false if no key was expected. Then anyone could have made the bundle.
	KeyChecked bool         `json:"key_checked"`
	Problems   []LogProblem `json:"problems"`
}

var keyForm = regexp.MustCompile(`(?i)^([0-9a-f]{64}|SHA256:[0-9a-f]{32})$`)

// CheckEvidence verifies a bundle with nothing else at hand. expected, if given, is the public
// key or the fingerprint that must have signed it. An error means that it is no bundle at all.
func CheckEvidence(bundle io.Reader, expected string) (EvidenceReport, error) {
	if expected = strings.TrimSpace(expected); expected != "" && !keyForm.MatchString(expected) {
		return EvidenceReport{}, core.Errorf(core.CodeInvalid, "%.80q is neither a public key nor a fingerprint, as `countersign audit key` prints them", expected)
	}
	r := &bundleReader{in: json.NewDecoder(transform.NewReader(bundle, unicode.BOMOverride(transform.Nop))), contents: contents{counts: map[string]int{}}}
	found := &problems{}
	var head header
	var sum summary
	var signed signature
	r.expect(json.Delim('{'), "bundle")
	if r.part("bundle", &head); r.err == nil && head.Format != bundleFormat {
		r.err = fmt.Errorf("its format is %.40q, and this program reads %s", head.Format, bundleFormat)
	}
	told := newAccount(head.TaskID, found)
	readLists(r, told)
	r.expect("summary")
	r.part("summary", &sum)
	covered := r.digest
	r.expect("signature")
	r.part("signature", &signed)
	r.expect(json.Delim('}'))
	if r.err == nil {
		if _, err := r.in.Token(); !errors.Is(err, io.EOF) {
			r.err = errors.New("there is more after its end")
		}
	}
	if r.err != nil {
		return EvidenceReport{}, core.Errorf(core.CodeInvalid, "this is not a whole evidence bundle: near byte %d, %v", r.in.InputOffset(), r.err)
	}

	report := EvidenceReport{
		TaskID: head.TaskID, Requester: told.requester, Status: told.status, MadeAt: head.MadeAt, Counts: r.counts,
		Key: keyOf(signed.PublicKey), KeyChecked: expected != "", Problems: append([]LogProblem{}, sum.Problems...),
	}
	bare, _ := core.Encode(signed)
	if !signedBy(signed.PublicKey, forEvidence, covered, signed.Value) || !bytes.Equal(bare, r.compact.Bytes()) {
		report.Problems = changes(r.counts, sum.Counts)
	}
	if report.KeyChecked && !strings.EqualFold(expected, report.Key.PublicKey) && !strings.EqualFold(expected, report.Key.Fingerprint) {
		report.Problems = append(report.Problems, newProblem(WrongKey, "", "the bundle is signed with the key %s, not the one expected", report.Key.Fingerprint))
	}
	for _, problem := range found.list() {
		if !slices.ContainsFunc(report.Problems, func(known LogProblem) bool { return known.Message == problem.Message }) {
			report.Problems = append(report.Problems, problem)
		}
	}
	report.OK = allAcknowledged(report.Problems)
	return report, nil
}

func readLists(r *bundleReader, told *account) {
	readList(r, "events", told.add)
	unseen := told.policies
	readList(r, "policies", func(policy Policy) {
		unseen = slices.DeleteFunc(unseen, func(digest string) bool { return digest == policy.Digest })
		if len(policy.Masked) == 0 {
			checkPolicy(told.problems, policy.Digest, policy.Text)
		}
	})
	for _, digest := range unseen {
		checkPolicy(told.problems, digest, "")
	}
	readList(r, "calls", told.checkCall)
	readList(r, "requests", told.checkRequest)
	told.close()
}

// changes says what it can about a bundle whose signature does not fit.
func changes(counted, signed map[string]int) []LogProblem {
	found := []LogProblem{newProblem(EvidenceChanged, "", "the signature does not fit: the bundle was changed after it was made")}
	for _, section := range slices.Sorted(maps.Keys(counted)) {
		if counted[section] != signed[section] {
			found = append(found, newProblem(EvidenceChanged, "", "its %s were %d, and are now %d", section, signed[section], counted[section]))
		}
	}
	return found
}

// A bundleReader does nothing after its first error.
type bundleReader struct {
	contents
	in *json.Decoder
	// compact is the part that was read last, without white space, which nothing covers.
	compact bytes.Buffer
	err     error
}

func (r *bundleReader) expect(tokens ...json.Token) {
	for _, want := range tokens {
		if r.err != nil {
			return
		}
		if got, err := r.in.Token(); err != nil || got != want {
			r.err = fmt.Errorf("%q should follow", fmt.Sprint(want))
		}
	}
}

func (r *bundleReader) part(section string, into any) {
	if r.err != nil {
		return
	}
	var raw json.RawMessage
	if r.err = r.in.Decode(&raw); r.err != nil {
		return
	}
	r.compact.Reset()
	_ = json.Compact(&r.compact, raw) // The decoder has found it valid.
	r.add(section, r.compact.Bytes())
	r.err = json.Unmarshal(r.compact.Bytes(), into)
}

func readList[Part any](r *bundleReader, section string, visit func(Part)) {
	r.expect(section, json.Delim('['))
	for r.counts[section] = 0; r.err == nil && r.in.More(); r.counts[section]++ {
		var part Part
		if r.part(section, &part); r.err == nil {
			visit(part)
		}
	}
	r.expect(json.Delim(']'))
}
