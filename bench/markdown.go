package main

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// printConditions says where the figures were taken, and how busy the machine already was.
func printConditions(method string) {
	model, busy := runtime.GOARCH, ""
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			model = cpus[0].ModelName
		}
		if average, err := proc.LoadAvg(); err == nil {
			busy = fmt.Sprintf(", load average %.1f at the start", average.Load1)
		}
	}
	fmt.Printf("%d cores (%s), %s%s. %s\n", runtime.NumCPU(), model, runtime.Version(), busy, method)
}

// printHead starts a table. Rows are printed as they are measured, so a run that fails keeps them.
func printHead(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}
