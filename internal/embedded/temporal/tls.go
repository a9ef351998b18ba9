package temporal

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"

	"go.temporal.io/server/common/rpc/encryption"
)

// newMutualTLS makes one key, which lives only in memory. Servers and clients all present it, and
// trust nothing else.
func newMutualTLS() (server, client *tls.Config, err error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a TLS key: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: clusterName},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		// It ends with the process, and must outlast any change of the clock.
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, nil, fmt.Errorf("make a TLS certificate: %w", err)
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, nil, fmt.Errorf("read back the TLS certificate: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	identity := []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private, Leaf: certificate}}

	server = &tls.Config{MinVersion: tls.VersionTLS13, Certificates: identity, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
	client = &tls.Config{MinVersion: tls.VersionTLS13, Certificates: identity, RootCAs: trusted, ServerName: loopback}
	return server, client, nil
}

func tlsProvider(server, client *tls.Config) encryption.TLSConfigProvider {
	return &encryption.FixedTLSConfigProvider{
		FrontendServerConfig:  server,
		FrontendClientConfig:  client,
		InternodeServerConfig: server,
		InternodeClientConfig: client,
	}
}
