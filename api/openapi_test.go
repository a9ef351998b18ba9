package api

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json from the handlers")

func TestOpenAPIFileIsTheServedDocument(t *testing.T) {
	const file = "../docs/openapi.json"
	served := httptest.NewRecorder()
	New(Services{}).ServeHTTP(served, httptest.NewRequest(http.MethodGet, pathOpenAPI, nil))
	require.Equal(t, http.StatusOK, served.Code)
	if *update {
		require.NoError(t, os.WriteFile(file, served.Body.Bytes(), 0o644))
	}
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	require.True(t, served.Body.String() == string(kept), "docs/openapi.json is out of date: run go test ./api -run OpenAPI -update")
}
