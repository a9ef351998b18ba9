// Command countersign is the service and its command line.
package main

import (
	"os"

	"countersign/internal/cli"
	"countersign/internal/coldstart"
	"countersign/internal/embedded/temporal"
	"countersign/internal/sandbox"
)

func main() {
	coldstart.End()
	sandbox.Main()
	os.Exit(cli.Run(os.Args[1:], temporal.Start))
}
