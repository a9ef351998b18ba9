// Command conformance joins Countersign to the official MCP conformance suite. scripts/conformance runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"time"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/sources"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: conformance proxy|client URL")
	}
	run := client
	if os.Args[1] == "proxy" {
		run = proxy
	}
	if err := run(os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

// proxy adds the key that the suite cannot send. It prints its own address.
func proxy(address string) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	return http.Serve(listener, &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(target)
		request.Out.Host = request.In.Host
		request.Out.Header.Set("Authorization", "Bearer "+os.Getenv("COUNTERSIGN_ADMIN_KEY"))
	}})
}

// client connects as the service does to a source, and calls each tool once.
func client(address string) error {
	const timeout = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	listed := make(chan []core.Tool, 100)
	source := config.Source{SourcePolicy: core.SourcePolicy{Name: "suite"}, URL: address, Timeout: core.Duration{Duration: timeout}}
	pool := sources.New([]config.Source{source}, sources.Options{OnTools: func(_ context.Context, _ string, tools []core.Tool, _ []error) error {
		listed <- tools
		return nil
	}})
	pool.Start()
	defer pool.Close()
	if pool.WaitReady(ctx); len(listed) == 0 {
		return fmt.Errorf("no tools were listed: %s", pool.Health()[0].LastError)
	}
	for _, tool := range <-listed {
		if _, err := pool.Send(ctx, sources.Call{Source: source.Name, Tool: tool.Name, Pin: tool.Pin, Args: []byte(`{"a": 2, "b": 3}`)}); err != nil {
			return err
		}
	}
	return nil
}
