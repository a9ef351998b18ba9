// Command harness measures how much the harness replays, how often wrongly, and at what cost.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	data := flag.String("data", "", "a folder with requests.jsonl and unrelated.jsonl; without it, those figures are left out")
	shuffles := flag.Int("shuffles", 0, "also feed requests.jsonl in this many other orders")
	verbose := flag.Bool("v", false, "print each wrong replay")
	only := flag.String("only", "", "one of labelled, synthetic, matching and learning")
	flag.Parse()
	wanted := func(part string) bool { return *only == "" || *only == part }
	if *data != "" && wanted("labelled") {
		if err := labelled(*data, *shuffles, *verbose); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	if wanted("synthetic") {
		synthetic(*verbose)
	}
	if wanted("matching") {
		matching()
	}
	if wanted("learning") {
		learning()
	}
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
