package llm

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	// maxStreamBytes is well above maxReplyBytes, since each token comes in an envelope of its own.
	maxStreamBytes = 128 << 20
	maxEventBytes  = 4 * maxReplyBytes
	maxErrorBytes  = 16 << 10
)

// wire is go-openai's HTTPDoer for one request. It sets the URL and the body, and keeps the headers of the response.
type wire struct {
	client   *http.Client
	endpoint *url.URL
	body     []byte

	header   http.Header
	response io.ReadCloser
}

// Do sends the request with the headers that go-openai chose.
func (w *wire) Do(made *http.Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(made.Context(), made.Method, w.endpoint.String(), bytes.NewReader(w.body))
	if err != nil {
		return nil, err
	}
	request.Header = made.Header
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	w.header, w.response = response.Header, response.Body
	switch status := response.StatusCode; {
	case status >= http.StatusBadRequest:
		response.Body = io.NopCloser(io.LimitReader(w.response, maxErrorBytes))
	case status >= http.StatusMultipleChoices:
		return nil, &failure{cause: fmt.Sprintf("HTTP %d: redirects are not followed; set base_url to the final address", status)}
	default:
		response.Body = io.NopCloser(newDataLines(http.MaxBytesReader(nil, w.response, maxStreamBytes)))
	}
	return response, nil
}

// close reads what follows the last event, since only then can the connection be used again.
func (w *wire) close() {
	if w.response != nil {
		_, _ = io.CopyN(io.Discard, w.response, maxErrorBytes)
		w.response.Close()
	}
}

func (w *wire) unfinished() *failure {
	if strings.HasPrefix(w.header.Get("Content-Type"), "text/html") {
		return transient("it answered with a web page; check base_url")
	}
	return transient("the stream ended without a finish reason")
}

// dataLines rewrites a response as nothing but whole "data:" lines. go-openai's reader gives up after 300 keep-alives,
// loses an error that follows one, drops a last line with no line break, and cannot read a reply that is plain JSON.
type dataLines struct {
	lines   *bufio.Scanner
	pending bytes.Buffer
}

func newDataLines(body io.Reader) *dataLines {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	return &dataLines{lines: lines}
}

func (d *dataLines) Read(into []byte) (int, error) {
	for d.pending.Len() == 0 {
		event, err := d.next()
		if err != nil {
			return 0, err
		}
		d.pending.WriteString("data: ")
		// go-openai swallows an event that starts with exactly these bytes, even "error":null.
		if rest, found := bytes.CutPrefix(event, []byte(`{"error"`)); found {
			d.pending.WriteString(`{ "error"`)
			event = rest
		}
		d.pending.Write(event)
		d.pending.WriteByte('\n')
	}
	return d.pending.Read(into)
}

func (d *dataLines) next() (event []byte, err error) {
	var plain []byte
	for len(plain) <= maxEventBytes && d.lines.Scan() {
		line := bytes.TrimSpace(d.lines.Bytes())
		if len(plain) > 0 || bytes.HasPrefix(line, []byte("{")) || bytes.HasPrefix(line, []byte("[")) {
			plain = append(plain, line...)
			continue
		}
		// After a read error the last line may be half of one.
		if data, found := bytes.CutPrefix(line, []byte("data:")); found && len(data) > 0 && (d.lines.Err() == nil || json.Valid(data)) {
			return bytes.TrimSpace(data), nil
		}
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](d.lines.Err())
	switch {
	case tooLong || len(plain) > maxEventBytes || errors.Is(d.lines.Err(), bufio.ErrTooLong):
		return nil, replyTooLarge()
	case d.lines.Err() != nil:
		return nil, transient("the stream broke off: %v", d.lines.Err())
	case len(plain) > 0:
		return plain, nil
	}
	return nil, io.EOF
}
