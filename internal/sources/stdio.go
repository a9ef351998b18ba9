package sources

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"countersign/internal/sandbox"
)

const (
	stderrShown = 1500
	sandboxHint = "it runs in a sandbox: grant what it needs with sandbox.read, sandbox.write or sandbox.network, or set trusted = true"
)

// connectStdio starts the source's program. Its errors quote the program's last words.
func (s *source) connectStdio(ctx context.Context) (*session, error) {
	process, err := sandbox.Start(sandbox.Command{
		Program: s.Command, Args: s.Args, Env: s.Env, Dir: s.opts.Dir, Trusted: s.Trusted,
		Hidden: s.opts.Hidden, Read: s.Sandbox.Read, Write: s.Sandbox.Write, Network: s.Sandbox.Network,
	})
	if err != nil {
		return nil, err
	}
	c := s.newSession()
	over := &stdioTransport{process: process, session: c}
	// Some runtimes begin their output with a byte-order mark, which would cost the first answer.
	stdout := transform.NewReader(process.Stdout, unicode.BOMOverride(transform.Nop))
	over.Stdio = transport.NewIO(&lineLimiter{from: stdout, limit: s.maxMessageBytes, onEnd: func(cause error) {
		if !errors.Is(cause, errTooLarge) {
			process.Stop()
			cause = fmt.Errorf("its program ended (%s)%s", process.Exit(), s.lastWords(process))
		}
		c.lose(cause)
	}}, stdinGate{over}, nil)
	if _, err = s.open(ctx, c, over); err == nil {
		return c, nil
	}
	<-c.closed
	if errors.Is(err, transport.ErrTransportClosed) || !faultOf(err).sent && !errors.Is(err, errTimedOut) {
		err = fmt.Errorf("its program ended (%s)", process.Exit())
	}
	if s.Trusted {
		return nil, fmt.Errorf("%w%s", err, s.lastWords(process))
	}
	return nil, fmt.Errorf("%w%s; %s", err, s.lastWords(process), sandboxHint)
}

// lastWords masks before it cuts, since half a secret would not be recognised.
func (s *source) lastWords(process *sandbox.Process) string {
	text := bytes.TrimSpace([]byte(s.mask(process.Stderr())))
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf("; stderr: %s", text[max(0, len(text)-stderrShown):])
}

// stdioTransport makes mcp-go's writes to a child pass their exchange and heed their context.
type stdioTransport struct {
	*transport.Stdio
	process *sandbox.Process
	session *session
	// exchanges holds the *exchange of each request under way, by its id.
	exchanges sync.Map
}

func (t *stdioTransport) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	var (
		response *transport.JSONRPCResponse
		err      error
		done     = make(chan struct{})
	)
	// A child that has stopped reading blocks the write, and mcp-go waits for it whatever ctx says.
	go func() {
		defer close(done)
		t.exchanges.Store(request.ID.String(), exchangeIn(ctx))
		defer t.exchanges.Delete(request.ID.String())
		response, err = t.Stdio.SendRequest(ctx, request)
	}()
	select {
	case <-done:
		return response, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *stdioTransport) Close() error {
	// The child goes first, so that an answer it gives on its way out is still read.
	t.process.Stop()
	return errors.Join(t.Stdio.Close(), t.process.Stdout.Close())
}

// stdinGate gets one whole message in each Write.
type stdinGate struct{ *stdioTransport }

func (g stdinGate) Write(line []byte) (int, error) {
	var message struct {
		ID     mcp.RequestId `json:"id"`
		Method string        `json:"method"`
	}
	if err := json.Unmarshal(line, &message); err != nil {
		return 0, err
	}
	found, _ := g.exchanges.Load(message.ID.String())
	e, isRequest := found.(*exchange)
	if !isRequest || message.Method == "" {
		return g.process.Write(line)
	}
	if err := e.begin(); err != nil {
		return 0, err
	}
	n, err := g.process.Write(line)
	if n == 0 {
		e.wroteNothing()
		// The child has gone, though the end of its output may not have been read yet.
		g.session.retire()
	}
	return n, err
}

func (stdinGate) Close() error { return nil }

// lineLimiter ends a stream at a line that is too long, and tells onEnd why the stream ended.
type lineLimiter struct {
	from   io.Reader
	limit  int64
	onEnd  func(error)
	length int64
}

func (l *lineLimiter) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	for line := range bytes.Lines(p[:n]) {
		if l.length += int64(len(line)); l.length > l.limit {
			n, err = 0, errTooLarge
			break
		}
		if line[len(line)-1] == '\n' {
			l.length = 0
		}
	}
	if err != nil {
		l.onEnd(err)
		// mcp-go would log anything else.
		return n, io.EOF
	}
	return n, nil
}
