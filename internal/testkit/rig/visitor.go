package rig

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/outbound"
)

// Visitor sends requests as a browser on the service's own pages does, with cookies. It follows no redirect.
type Visitor struct {
	T       testing.TB
	Service *Service
	HTTP    *http.Client
}

// Reply is a response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Visitor returns one who has not signed in.
func (s *Service) Visitor(t testing.TB) Visitor {
	jar, _ := cookiejar.New(nil)
	return Visitor{t, s, &http.Client{Jar: jar, CheckRedirect: outbound.NoRedirect}}
}

// SignIn returns a visitor who has signed in with the person's key.
func (p Person) SignIn() Visitor {
	p.T.Helper()
	visitor := p.Service.Visitor(p.T)
	reply := visitor.Send(http.MethodPost, "/signin", "key="+url.QueryEscape(p.Key))
	require.Equal(p.T, http.StatusSeeOther, reply.Status, reply.Body)
	return visitor
}

// Get is Send with GET.
func (v Visitor) Get(address string, headers ...string) Reply {
	v.T.Helper()
	return v.Send(http.MethodGet, address, "", headers...)
}

// Send requests a path of the service, or a whole URL. headers are names and values in turn; an empty value removes one.
func (v Visitor) Send(method, address, body string, headers ...string) Reply {
	v.T.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.Service.URL() + address
	}
	request, err := http.NewRequestWithContext(v.T.Context(), method, address, strings.NewReader(body))
	require.NoError(v.T, err)
	if method != http.MethodGet {
		request.Header.Set("Origin", v.Service.URL())
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := v.HTTP.Do(request)
	require.NoError(v.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(v.T, err)
	return Reply{response.StatusCode, response.Header, string(text)}
}
