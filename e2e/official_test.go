package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/npm"
	"countersign/internal/testkit/rig"
)

// The servers run in the sandbox, and the first model fails, so that every turn is its fallback's.
func TestOfficialServers(t *testing.T) {
	t.Parallel()
	s, fallback, files := rig.New(t), modeltest.New(t), t.TempDir()
	invoice, receipt := filepath.Join(files, "Rechnung 发票.txt"), filepath.Join(files, "receipt.txt")
	require.NoError(t, os.WriteFile(invoice, []byte("Total: 1.204,50 €"), 0o600))
	s.Serve(fmt.Sprintf(`
[[llm.fallbacks]]
base_url = %q
model = "fallback"

[[mcp_source]]
name = "files"
command = %q
args = [%q]
roles = ["finance"]

[[mcp_source]]
name = "everything"
command = %q
roles = ["finance"]
`, fallback.URL, npm.Bin(t, npm.Filesystem), files, npm.Bin(t, npm.Everything)))
	alice, bob := s.Pair(t)

	const request = "File a receipt for the invoice"
	fallback.Script(request,
		modeltest.Calls(
			modeltest.Call("files__read_text_file", fmt.Sprintf(`{"path":%q}`, invoice)),
			modeltest.Call("everything__get-sum", `{"a":1200,"b":4.5}`),
			modeltest.Call("everything__get-tiny-image", `{}`),
			modeltest.Call("everything__get-env", `{}`)),
		modeltest.Compute(func(r modeltest.Request) modeltest.Turn {
			return modeltest.Call("files__write_file", fmt.Sprintf(`{"path":%q,"content":%q}`, receipt, r.Results()[0]))
		}),
		modeltest.Say("It is filed."))
	task := alice.Ask(request, modeltest.Fail(http.StatusBadGateway, 0))
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	bob.Request(task, core.KindApprove)
	assert.NoFileExists(t, receipt)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)

	assert.Equal(t, "It is filed.", alice.Await(task, core.StatusSucceeded).Output)
	written, err := os.ReadFile(receipt)
	require.NoError(t, err)
	assert.Equal(t, "Total: 1.204,50 €", string(written))
	told := fallback.Requests(request)[1].Results()
	assert.Contains(t, told[1], "1204.5")
	assert.Contains(t, told[2], "[image image/png, not text]")
	assert.Contains(t, told[3], "PATH")
	assert.NotContains(t, told[3], "COUNTERSIGN_ADMIN_KEY")
	assert.Contains(t, asJSON(t, alice.Calls(task)[2].Content), `"data":"iVBOR`, "the image is kept whole")

	assert.NotEmpty(t, s.Model.Requests(request), "the first model was tried first")
	assert.Empty(t, fallback.Requests(request)[0].Header.Get("Authorization"), "a fallback does not get the first model's key")
}
