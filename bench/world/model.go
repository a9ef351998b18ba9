package world

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

// Model speaks OpenAI's chat protocol, and knows one job: booking an invoice. It has no access to the ledger,
// so it gets each value from the messages that it is sent.
type Model struct {
	// Delay is how long each reply takes, in nanoseconds.
	Delay atomic.Int64
	// Plans makes it propose all three calls at once.
	Plans atomic.Bool
	Calls atomic.Int64
}

// Request is what a user types to have an invoice booked.
func Request(invoice string) string { return "Book invoice " + invoice + " to its vendor's account" }

const bookingPlan = `{"steps": [
 {"id": "invoice", "tool": "ledger.get_invoice", "args": {"invoice_id": %q}},
 {"id": "vendor", "tool": "ledger.get_vendor", "args": {"vendor_id": "{{ steps.invoice.vendor_id }}"}},
 {"id": "entry", "tool": "ledger.post_entry", "args": {"invoice_id": %[1]q,
  "account": "{{ steps.vendor.account }}", "amount_cents": "{{ steps.invoice.amount_cents }}"}}]}`

var (
	invoiceID = regexp.MustCompile(`(INV-\d+)`)
	vendorID  = regexp.MustCompile(`(VEN-\d+)`)
	accountID = regexp.MustCompile(`(ACC-\d+)`)
	entryID   = regexp.MustCompile(`(ENT-\d+)`)
	cents     = regexp.MustCompile(`amount_cents\D+(\d+)`)
)

// next is the function to call with its arguments, or no function and the answer.
func (m *Model) next(heard string, results int) (function, text string) {
	find := func(pattern *regexp.Regexp) string {
		if found := pattern.FindStringSubmatch(heard); found != nil {
			return found[1]
		}
		return "0"
	}
	switch plans := m.Plans.Load(); {
	case plans && results == 0:
		return "propose_plan", fmt.Sprintf(bookingPlan, find(invoiceID))
	case plans || results > 2:
		return "", fmt.Sprintf("%s is booked as %s.", find(invoiceID), find(entryID))
	case results == 0:
		return "ledger__get_invoice", fmt.Sprintf(`{"invoice_id":%q}`, find(invoiceID))
	case results == 1:
		return "ledger__get_vendor", fmt.Sprintf(`{"vendor_id":%q}`, find(vendorID))
	}
	return "ledger__post_entry", fmt.Sprintf(`{"invoice_id":%q,"account":%q,"amount_cents":%s}`, find(invoiceID), find(accountID), find(cents))
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Stream   bool
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var heard strings.Builder
	results := 0
	for _, message := range request.Messages {
		if message.Role == "tool" {
			results++
		}
		if message.Role == "tool" || message.Role == "user" {
			heard.Write(message.Content)
		}
	}
	serial := m.Calls.Add(1)
	function, text := m.next(heard.String(), results)
	message, reason := fmt.Sprintf(answerForm, encode(text)), "stop"
	if function != "" {
		message, reason = fmt.Sprintf(callForm, serial, function, encode(text)), "tool_calls"
	}
	time.Sleep(time.Duration(m.Delay.Load()))
	if request.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: "+replyForm+"\n\ndata: [DONE]\n\n", serial, "chat.completion.chunk", "delta", message, reason)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, replyForm, serial, "chat.completion", "message", message, reason)
}

const (
	answerForm = `{"role":"assistant","content":%s}`
	callForm   = `{"role":"assistant","content":null,"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%s}}]}`
	replyForm  = `{"id":"chatcmpl-%d","object":%q,"created":1,"model":"scripted","choices":[{"index":0,%q:%s,"finish_reason":%q}],` +
		`"usage":{"prompt_tokens":500,"completion_tokens":50,"total_tokens":550}}`
)
