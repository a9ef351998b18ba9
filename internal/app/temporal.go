package app

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/embedded"
)

// connectTemporal starts the embedded server unless an outside one is configured, and dials it.
func (a *App) connectTemporal(ctx context.Context) error {
	settings := a.opts.Config.Temporal
	if settings.Address != "" {
		outside, err := DialTemporal(ctx, settings, a.log)
		if err != nil {
			return err
		}
		a.temporal, a.Temporal = outside, fmt.Sprintf("%s, namespace %s", settings.Address, settings.Namespace)
		a.onClose(outside.Close)
		return a.registerAttributes(ctx, settings.Namespace)
	}
	server, err := a.opts.StartTemporal(ctx, embedded.TemporalOptions{
		DatabaseURL: a.databaseURL, Namespace: settings.Namespace, SearchAttributes: core.SearchAttributes, Logger: a.log,
	})
	if err != nil {
		return err
	}
	a.onClose(server.Stop)
	a.temporalFailed, a.Temporal = server.Failed, server.Address+" (in this process, which alone it admits)"
	if a.temporal, err = dial(ctx, server.Address, settings.Namespace, server.TLS, nil, a.log); err != nil {
		return err
	}
	a.onClose(a.temporal.Close)
	return nil
}

// DialTemporal connects to an outside Temporal.
func DialTemporal(ctx context.Context, settings config.Temporal, logger *slog.Logger) (client.Client, error) {
	secure, err := temporalTLS(settings)
	if err != nil {
		return nil, err
	}
	var credentials client.Credentials
	if settings.APIKey != "" {
		credentials = client.NewAPIKeyStaticCredentials(settings.APIKey)
	}
	return dial(ctx, settings.Address, settings.Namespace, secure, credentials, logger)
}

func dial(ctx context.Context, address, namespace string, secure *tls.Config, credentials client.Credentials, logger *slog.Logger) (client.Client, error) {
	connected, err := client.DialContext(ctx, client.Options{
		HostPort: address, Namespace: namespace, Credentials: credentials,
		// Histories hold only ids, which are not worth compressing.
		ConnectionOptions: client.ConnectionOptions{TLS: secure, GrpcCompression: &client.GrpcCompressionNone{}},
		Logger:            log.NewStructuredLogger(quieter(logger)),
	})
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %s: %w", address, err)
	}
	return connected, nil
}

func temporalTLS(settings config.Temporal) (*tls.Config, error) {
	if !settings.TLS && settings.APIKey+settings.CAFile+settings.CertFile+settings.ServerName == "" {
		return nil, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: settings.ServerName}
	if settings.CAFile != "" {
		authorities, err := os.ReadFile(settings.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read temporal.tls_ca_file: %w", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("temporal.tls_ca_file: %s holds no PEM certificate", settings.CAFile)
		}
	}
	if settings.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read temporal.tls_cert_file and tls_key_file: %w", err)
		}
		secure.Certificates = []tls.Certificate{certificate}
	}
	return secure, nil
}

// registerAttributes adds the search attributes to an outside namespace. Temporal Cloud does not
// let a client do that, so all that counts is whether they can be used.
func (a *App) registerAttributes(ctx context.Context, namespace string) error {
	attributes, query := map[string]enums.IndexedValueType{}, "WorkflowId = ''"
	for _, name := range core.SearchAttributes {
		attributes[name], query = enums.INDEXED_VALUE_TYPE_KEYWORD, query+" AND "+name+" = ''"
	}
	usable := func() error {
		_, err := a.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 1})
		return err
	}
	if usable() == nil {
		return nil
	}
	_, err := a.temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: attributes})
	if _, raced := errors.AsType[*serviceerror.AlreadyExists](err); err == nil || raced {
		// The server's caches take some seconds to learn of them.
		err = retry.Do(ctx, retry.WithMaxDuration(time.Minute, retry.NewConstant(250*time.Millisecond)),
			func(context.Context) error { return retry.RetryableError(usable()) })
	}
	if err != nil {
		return fmt.Errorf("the Temporal namespace %q must exist and have the Keyword search attributes %s: %w",
			namespace, strings.Join(core.SearchAttributes, ", "), err)
	}
	return nil
}
