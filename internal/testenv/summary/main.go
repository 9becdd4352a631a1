// Command summary reads "go test -json" and prints each package's result, the
// output of what failed, and why anything was skipped.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

func main() {
	counts := map[string]int{}
	output := map[[2]string]string{}
	for decoder := json.NewDecoder(os.Stdin); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			fmt.Println("reading the test results:", err)
			os.Exit(1)
		}
		key := [2]string{e.Package, e.Test}
		switch {
		case e.Action == "build-output":
			fmt.Print(e.Output)
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			output[key] += e.Output
		case e.Test != "" && (e.Action == "pass" || e.Action == "fail" || e.Action == "skip"):
			if counts[e.Action]++; e.Action != "pass" {
				fmt.Print(output[key])
			}
			delete(output, key)
		case e.Action == "pass":
			fmt.Printf("ok  \t%s\t%.1fs\n", e.Package, e.Elapsed)
		case e.Action == "fail":
			for other, text := range output { // a test that hung or crashed has no result of its own
				if other[0] == e.Package {
					fmt.Print(text)
				}
			}
		}
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", counts["pass"], counts["fail"], counts["skip"])
	if counts["skip"] > 0 && os.Getenv("CI") != "" {
		fmt.Println("no test may be skipped in CI")
		os.Exit(1)
	}
}
