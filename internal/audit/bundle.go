package audit

import (
	"bufio"
	"encoding/json"
	"io"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// A bundle is one JSON object: "bundle", the lists "events", "policies", "calls" and "requests",
// "summary" and "signature", in this order. It is written and checked a part at a time.
const bundleFormat = "countersign-evidence-1"

type header struct {
	Format string    `json:"format"`
	TaskID string    `json:"task_id"`
	MadeAt time.Time `json:"made_at"`
	// Head is the digest of the newest seal then.
	Head string `json:"head"`
}

// Policy is the text of a policy that an event names.
type Policy struct {
	Digest string   `json:"digest"`
	Text   string   `json:"text"`
	Masked []string `json:"masked,omitempty"`
}

// Call is a call that came before the gate.
type Call struct {
	ID     string          `json:"id"`
	Tool   string          `json:"tool"`
	Pin    string          `json:"pin"`
	Args   json.RawMessage `json:"args"`
	Status core.CallStatus `json:"status"`
	Result json.RawMessage `json:"result,omitempty"`
	// Masked names the fields that differ from what was recorded, because a secret or a memory is hidden.
	Masked []string `json:"masked,omitempty"`
}

// Request is what people were shown, and what they decided.
type Request struct {
	ID            string             `json:"id"`
	Kind          core.Kind          `json:"kind"`
	Status        core.RequestStatus `json:"status"`
	Roles         []string           `json:"roles"`
	Quorum        int                `json:"quorum"`
	Digest        string             `json:"digest"`
	PreviewDigest string             `json:"preview_digest"`
	Votes         []core.Vote        `json:"votes"`
	Summary       string             `json:"summary"`
	Calls         json.RawMessage    `json:"calls"`
	Masked        []string           `json:"masked,omitempty"`
}

func (r Request) preview() store.Preview { return store.Preview{Summary: r.Summary, Lines: r.Calls} }

type summary struct {
	// Counts has the length of each list.
	Counts map[string]int `json:"counts"`
	// Problems are those that the service found when it held the database to the seals.
	Problems []LogProblem `json:"problems"`
}

type signature struct {
	PublicKey string `json:"public_key"`
	Value     string `json:"value"`
}

// contents is the running digest that a bundle's signature covers.
type contents struct {
	digest string
	counts map[string]int
}

func (c *contents) add(section string, compact []byte) {
	c.digest = core.Digest(c.digest, section, string(compact))
}

// A bundleWriter keeps its first error until finish.
type bundleWriter struct {
	contents
	out     *bufio.Writer
	section string
	err     error
}

func newBundleWriter(out io.Writer, head header) *bundleWriter {
	w := &bundleWriter{out: bufio.NewWriterSize(out, 64<<10), contents: contents{counts: map[string]int{}}}
	w.write(`{"bundle":`, "bundle", head)
	return w
}

func (w *bundleWriter) write(before, section string, part any) {
	data, err := core.Encode(part)
	if err != nil && w.err == nil {
		w.err = err
	}
	w.add(section, data)
	_, _ = w.out.WriteString(before)
	_, _ = w.out.Write(data)
}

// list begins the next list.
func (w *bundleWriter) list(section string) {
	if w.section != "" {
		_ = w.out.WriteByte(']')
	}
	_, _ = w.out.WriteString(",\n\"" + section + `":[`)
	w.section, w.counts[section] = section, 0
}

func (w *bundleWriter) item(part any) {
	before := ",\n"
	if w.counts[w.section]++; w.counts[w.section] == 1 {
		before = "\n"
	}
	w.write(before, w.section, part)
}

func (w *bundleWriter) finish(keys *keyring, found []LogProblem) error {
	w.write("],\n\"summary\":", "summary", summary{Counts: w.counts, Problems: found})
	w.write(",\n\"signature\":", "signature", signature{PublicKey: keys.signer(), Value: keys.sign(forEvidence, w.digest)})
	_, _ = w.out.WriteString("}\n")
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}
