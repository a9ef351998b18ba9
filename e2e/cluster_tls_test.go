package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const clusterAPIKey = "temporal-api-key-0123456789"

// clusterFront stands before a Temporal that has no TLS of its own, as Temporal Cloud's edge does.
// It demands a client certificate and an API key. Each field but address is lines of [temporal].
type clusterFront struct{ address, trust, certificate, apiKey string }

func newClusterFront(t *testing.T, temporal string) clusterFront {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"temporal.test"}, NotAfter: time.Now().Add(24 * time.Hour)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	keep := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "tls.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	certFile, keyFile := keep("CERTIFICATE", encoded), keep("PRIVATE KEY", key)
	identity, err := tls.LoadX509KeyPair(certFile, keyFile)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(identity.Leaf)

	silent, plain := log.New(io.Discard, "", 0), &http.Transport{Protocols: &http.Protocols{}}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	proxy.Transport, proxy.ErrorLog, proxy.FlushInterval = plain, silent, time.Hour
	proxy.ModifyResponse = func(reply *http.Response) error {
		// An error is one frame of headers, which the proxy would split in two. So the status goes in the trailer too.
		for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
			if value := reply.Header.Get(name); value != "" {
				if reply.Trailer == nil {
					reply.Trailer = http.Header{}
				}
				reply.Trailer.Set(name, value)
			}
		}
		return nil
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+clusterAPIKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, silent
	front.TLS = &tls.Config{Certificates: []tls.Certificate{identity}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
	front.StartTLS()
	t.Cleanup(front.Close)
	return clusterFront{
		address:     front.Listener.Addr().String(),
		trust:       fmt.Sprintf("tls_ca_file = %q\ntls_server_name = \"temporal.test\"\n", certFile),
		certificate: fmt.Sprintf("tls_cert_file = %q\ntls_key_file = %q\n", certFile, keyFile),
		apiKey:      fmt.Sprintf("api_key = %q\n", clusterAPIKey),
	}
}
