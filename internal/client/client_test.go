package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

func serving(t *testing.T, handler http.HandlerFunc) Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Client{URL: server.URL, Key: "key"}
}

func TestValuesStayValues(t *testing.T) {
	assert.Equal(t, "/users/a%2Fb%3F?q=x%26y%3D1&n=2", Query(Path("/users/%s", "a/b?"), "q", "x&y=1", "empty", "", "n", "2"))
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := serving(t, func(http.ResponseWriter, *http.Request) { t.Error("the key went elsewhere") })
	_, err := Get[any](t.Context(), serving(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP), "/api/me")
	assert.Equal(t, core.CodeUnavailable, core.CodeOf(err))
}

// Each stream breaks off in the middle of its second event.
func TestEventsResumeWithNoneLostOrRepeated(t *testing.T) {
	const last = 3
	api := serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/tasks/t" {
			fmt.Fprint(w, `{"status": "succeeded"}`)
			return
		}
		after, _ := strconv.Atoi(r.Header.Get("Last-Event-ID"))
		if fmt.Fprintf(w, "id: %d\nevent: text\ndata: %[1]d\n\n", after+1); after+1 < last {
			fmt.Fprintf(w, "id: %d\nevent: text\ndata: half\n", after+2)
			assert.NoError(t, http.NewResponseController(w).Flush())
			panic(http.ErrAbortHandler)
		}
	})
	var data []string
	for event, err := range api.Events(t.Context(), "t", 0) {
		require.NoError(t, err)
		data = append(data, string(event.Data))
	}
	assert.Equal(t, []string{"1", "2", "3"}, data)
}
