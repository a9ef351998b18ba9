package sources

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/testkit/npm"
)

func TestOfficialFilesystemServerInTheSandbox(t *testing.T) {
	dir := t.TempDir()
	settings, invoice := filepath.Join(dir, "agent.toml"), filepath.Join(dir, "books", "发票 1.csv")
	require.NoError(t, os.WriteFile(settings, []byte("api_key = 'hunter2'"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Dir(invoice), 0o755))
	require.NoError(t, os.WriteFile(invoice, []byte("old"), 0o600))
	require.NoError(t, os.Chmod(invoice, 0o660))
	for _, trusted := range []bool{false, true} {
		server := config.Source{Command: npm.Bin(t, npm.Filesystem), Args: []string{"."}, Trusted: trusted}
		server.Name = "s"
		r := newRig(t, noProbes, Options{Dir: dir, Hidden: []string{settings}}, server)
		r.WaitReady(t.Context())
		require.Empty(t, r.Health()[0].LastError)

		written := r.result("write_file", fmt.Sprintf(`{"path":%q,"content":"金额,%t"}`, invoice, trusted))
		require.False(t, written.IsError, written.Text())
		assert.Equal(t, fmt.Sprintf("金额,%t", trusted), r.result("read_text_file", fmt.Sprintf(`{"path":%q}`, invoice)).Text())
		info, err := os.Stat(invoice)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o660), info.Mode(), "a replaced file keeps its mode")
		assert.Contains(t, r.result("list_directory", fmt.Sprintf(`{"path":%q}`, dir)).Text(), "books")

		read := r.result("read_text_file", fmt.Sprintf(`{"path":%q}`, settings))
		assert.Equal(t, trusted, !read.IsError, read.Text())
	}
}

func checkEverything(t *testing.T, r *rig) {
	assert.Equal(t, "2025-11-25", r.Health()[0].Protocol)
	assert.Equal(t, "Echo: 付款 ✓", r.result("echo", `{"message":"付款 ✓"}`).Text())
	assert.Contains(t, r.result("get-tiny-image", "").Text(), "[image image/png, not text]")
	assert.Contains(t, r.result("trigger-long-running-operation", `{"duration":0.1,"steps":2}`).Text(), "completed")
	assert.True(t, r.result("get-sum", `{"a":"one"}`).IsError)
}

func TestOfficialEverythingServerInTheSandbox(t *testing.T) {
	t.Setenv("MODEL_KEY", "hunter2")
	r := connect(t, noProbes, config.Source{Command: npm.Bin(t, npm.Everything), Env: map[string]string{"REGION": "emea"}})
	checkEverything(t, r)
	environment := r.result("get-env", "").Text()
	assert.Contains(t, environment, "emea")
	assert.NotContains(t, environment, "hunter2")
}

// loopbackOnly keeps the server off the network. It has no setting for that.
const loopbackOnly = `const server = require("net").Server.prototype, listen = server.listen
server.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready) }`

func TestOfficialEverythingServerOverHTTPAcrossARestart(t *testing.T) {
	for transport, path := range map[string]string{"streamableHttp": "", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			require.NoError(t, free.Close())
			preload := filepath.Join(t.TempDir(), "loopback.cjs")
			require.NoError(t, os.WriteFile(preload, []byte(loopbackOnly), 0o600))
			start := func() (stop func()) {
				server := exec.Command("node", "--require", preload, npm.Bin(t, npm.Everything), transport)
				server.Env = []string{"PORT=" + strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}
				require.NoError(t, server.Start())
				stop = func() {
					_ = server.Process.Kill()
					_ = server.Wait()
				}
				t.Cleanup(stop)
				return stop
			}
			stop := start()
			r := attempt(t, quickProbes, config.Source{URL: "http://" + free.Addr().String() + path})
			works := func() bool {
				_, err := r.send(r.call("echo", `{"message":"hello"}`))
				return err == nil
			}
			r.until("it connects", works)
			checkEverything(t, r)
			stop()
			start()
			r.until("it connects again", works)
		})
	}
}
