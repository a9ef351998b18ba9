//go:build unix

package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"countersign/internal/app"
	"countersign/internal/audit"
	"countersign/internal/testkit/rig"
)

// A cluster is Postgres, Temporal, two API processes and two workers; or Postgres and one process that is all the rest.
type cluster struct {
	dir, program  string
	database      *database
	temporal      *node
	apis, workers []*node
	nodes         []*node
	// operator reaches Temporal from outside, as its own command line would.
	operator client.Client
	auditKey string
}

func newCluster(t *testing.T, program, config string) *cluster {
	c := &cluster{dir: t.TempDir()}
	// A copy, so that a build during a long campaign does not change what is restarted.
	c.program = filepath.Join(c.dir, "countersign")
	require.NoError(t, exec.Command("cp", program, c.program).Run())
	c.database = newDatabase(t, filepath.Join(c.dir, "db"))
	key, err := audit.Rotate(filepath.Join(c.dir, "audit-key.pem"))
	require.NoError(t, err)
	c.auditKey = key.Fingerprint
	config += fmt.Sprintf("\n[database]\nurl = %q\n[audit]\nkey_file = \"audit-key.pem\"\n", c.database.url)
	if !*single {
		config += fmt.Sprintf("[temporal]\naddress = %q\n", c.startTemporal(t))
	}
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "agent.toml"), []byte(config), 0o600))
	if *single {
		c.apis = []*node{c.serve(t, "all", app.RoleAll)}
		c.workers, c.temporal = c.apis, c.apis[0]
	} else {
		c.apis = []*node{c.serve(t, "api-1", app.RoleAPI), c.serve(t, "api-2", app.RoleAPI)}
		c.workers = []*node{c.serve(t, "worker-1", app.RoleWorker), c.serve(t, "worker-2", app.RoleWorker)}
	}
	for _, n := range c.nodes {
		c.await(t, n)
	}
	return c
}

func (c *cluster) await(t *testing.T, n *node) {
	ctx, cancel := context.WithTimeout(t.Context(), stallLimit)
	defer cancel()
	require.True(t, n.await(ctx), "%s did not start:\n%s", n.name, c.logs())
}

func (c *cluster) startTemporal(t *testing.T) (address string) {
	program := rig.TemporalProgram(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address, port := free.Addr().String(), strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	c.operator, err = client.NewLazyClient(client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	t.Cleanup(c.operator.Close)
	c.temporal = c.add(t, "temporal", func() *exec.Cmd {
		return exec.Command(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db", "--log-level", "error")
	}, func(ctx context.Context) bool {
		_, err := c.operator.CheckHealth(ctx, &client.CheckHealthRequest{})
		return err == nil
	})
	c.await(t, c.temporal)
	return address
}

func (c *cluster) serve(t *testing.T, name string, role app.Role) *node {
	return c.add(t, name, func() *exec.Cmd {
		cmd := exec.Command(c.program, "serve", "--role", string(role), "--data", name)
		cmd.Env = []string{"COUNTERSIGN_ADMIN_KEY=" + rig.AdminKey, "BANK_TOKEN=" + tokenPrefix + name}
		return cmd
	}, func(ctx context.Context) bool {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.url(name)+"/health", nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func (c *cluster) url(name string) string { return app.RunningURL(filepath.Join(c.dir, name)) }

func (c *cluster) add(t *testing.T, name string, command func() *exec.Cmd, healthy func(context.Context) bool) *node {
	logFile, err := os.Create(filepath.Join(c.dir, name+".log"))
	require.NoError(t, err)
	n := &node{name: name, healthy: healthy}
	life, end := context.WithCancel(context.Background())
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		n.supervise(life, func() *exec.Cmd {
			cmd := command()
			cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, logFile, logFile
			return cmd
		})
	})
	t.Cleanup(func() { end(); supervisor.Wait(); logFile.Close() })
	c.nodes = append(c.nodes, n)
	return n
}

func (c *cluster) node(name string) *node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name })]
}

func (c *cluster) log(n *node) string {
	text, _ := os.ReadFile(filepath.Join(c.dir, n.name+".log"))
	return string(text)
}

func (c *cluster) logs() (ends string) {
	for _, n := range c.nodes {
		text := c.log(n)
		ends += fmt.Sprintf("--- the log of %s ends:\n%s\n", n.name, text[max(len(text)-2500, 0):])
	}
	return ends
}

// watchMemory samples each process's resident memory. Its result stops that, and gives the rows of a table.
func (c *cluster) watchMemory(every time.Duration) func() []string {
	rows, began := []string{"resident MB after"}, time.Now()
	for _, n := range c.nodes {
		rows[0] += "\t" + n.name
	}
	stop := make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tick := time.Tick(every); ; {
			select {
			case <-stop:
				return
			case <-tick:
			}
			row := time.Since(began).Round(time.Second).String()
			for _, n := range c.nodes {
				printed, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(n.pid())).Output()
				kilobytes, _ := strconv.Atoi(strings.TrimSpace(string(printed)))
				row += fmt.Sprint("\t", kilobytes>>10)
			}
			rows = append(rows, row)
		}
	})
	return func() []string { close(stop); sampler.Wait(); return rows }
}
