package sources

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// session is one connection to a source. After the handshake it uses mcp-go's transport and not its
// client, which rounds numbers, rewrites schemas, rejects unknown content and repeats calls.
type session struct {
	transport transport.Interface
	protocol  string
	requests  atomic.Int64
	// changes counts the reasons there have been to doubt a listing.
	changes atomic.Int64
	// onDoubt asks for the source to be checked soon.
	onDoubt func()
	lost    atomic.Pointer[error]

	ctx context.Context
	end context.CancelFunc
	// closed closes once the transport has shut down, with any child process.
	closed chan struct{}

	mu         sync.Mutex
	retired    bool
	calls      int
	latestCall time.Time
}

func (s *source) newSession() *session {
	ctx, end := context.WithCancel(s.ctx)
	return &session{ctx: ctx, end: end, closed: make(chan struct{}), onDoubt: s.checkSoon}
}

// open starts c on a transport, which is closed when c ends, and shakes hands.
func (s *source) open(ctx context.Context, c *session, over transport.Interface) (*session, error) {
	c.transport = over
	s.running.Go(func() {
		defer close(c.closed)
		<-c.ctx.Done()
		_ = over.Close()
	})
	err := c.start(ctx)
	if err == nil {
		err = c.handshake(ctx)
	}
	if err != nil {
		c.retire()
		return nil, err
	}
	return c, nil
}

// start runs under the session's own context, since a transport lives only as long as that does.
func (c *session) start(ctx context.Context) error {
	defer context.AfterFunc(ctx, c.end)()
	// Legacy SSE opens its stream here, and the status of that GET tells why it failed.
	lifetime, stream := c.ctx, &exchange{}
	if _, sse := c.transport.(*transport.SSE); sse {
		lifetime = context.WithValue(lifetime, exchangeKey{}, stream)
	}
	// The client stays behind to answer the server's pings.
	if err := client.NewClient(c.transport).Start(lifetime); err != nil {
		return stream.fault(nil, cmp.Or(ctx.Err(), err))
	}
	c.transport.SetNotificationHandler(func(notification mcp.JSONRPCNotification) {
		if notification.Method == string(mcp.MethodNotificationToolsListChanged) {
			c.doubt()
		}
	})
	return nil
}

// lose retires a session whose stream or child has gone.
func (c *session) lose(cause error) {
	c.lost.CompareAndSwap(nil, &cause)
	c.retire()
	c.onDoubt()
}

func (c *session) doubt() {
	c.changes.Add(1)
	c.onDoubt()
}

// acquire counts a call as under way, unless the session has been retired.
func (c *session) acquire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.retired {
		c.calls++
		c.latestCall = time.Now()
	}
	return !c.retired
}

func (c *session) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls--; c.retired && c.calls == 0 {
		c.end()
	}
}

// retire takes no more calls, and ends the session once those under way have their answers.
func (c *session) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired = true; c.calls == 0 {
		c.end()
	}
}

// retireIfIdle is retire for a session that must end before another can begin.
func (c *session) retireIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == 0 {
		c.retired = true
		c.end()
	}
}

func (c *session) isRetired() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retired
}

// busyWithin reports whether a call is under way, and one began in the last period.
func (c *session) busyWithin(period time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls > 0 && time.Since(c.latestCall) < period
}
