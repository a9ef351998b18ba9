package browser

import (
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPageReportsWhatGoesWrong(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,">`, map[string]string{
			"/clean":  `<input><button onclick="document.body.append('Hello, ' + this.previousSibling.value)">Greet</button>`,
			"/faulty": `<style>p {}</style><script>console.error("logged"); throw new Error("thrown")</script>`,
		}[r.URL.Path])
	}))
	defer site.Close()
	page := New(t).Page(t)

	page.Go(site.URL + "/clean")
	page.Fill("input", "first")
	page.Fill("input", "世界")
	page.Click("button", "Greet")
	page.See("Hello, 世界")
	assert.Empty(t, page.Faults())
	shot, err := os.Open(page.Screenshot("clean"))
	require.NoError(t, err)
	defer shot.Close()
	size, err := png.DecodeConfig(shot)
	require.NoError(t, err)
	assert.Equal(t, 1280, size.Width)

	page.Go(site.URL + "/faulty")
	faults := strings.Join(page.Faults(), "\n")
	for _, want := range []string{"Content Security Policy", "logged", "thrown"} {
		assert.Contains(t, faults, want)
	}
}
