package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// ticksPerSecond is the unit of the times in /proc, on every Linux.
const ticksPerSecond = 100

func readProc(b *testing.B, pid int, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	must(b, err)
	return string(text)
}

func parseNumber(b *testing.B, text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	must(b, err)
	return number
}

// procFigure returns the number after "name:" in one of a process's files.
func procFigure(b *testing.B, pid int, file, name string) float64 {
	found := regexp.MustCompile(`(?m)^` + name + `:\s+(\d+)`).FindStringSubmatch(readProc(b, pid, file))
	if found == nil {
		b.Fatalf("/proc/%d/%s has no %s", pid, file, name)
	}
	return parseNumber(b, found[1])
}

// residentMB returns a process's resident memory.
func residentMB(b *testing.B, pid int) float64 { return procFigure(b, pid, "status", "VmRSS") / 1024 }

// peakMB returns the most resident memory that a process has had.
func peakMB(b *testing.B, pid int) float64 { return procFigure(b, pid, "status", "VmHWM") / 1024 }

// writtenMB returns all that a process has written so far, to files and sockets.
func writtenMB(b *testing.B, pid int) float64 { return procFigure(b, pid, "io", "wchar") / (1 << 20) }

// cpuSeconds returns the user and system time that a process has used so far.
func cpuSeconds(b *testing.B, pid int) float64 {
	const utime, stime = 11, 12 // counted from the field after the program's name
	stat := readProc(b, pid, "stat")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	return (parseNumber(b, fields[utime]) + parseNumber(b, fields[stime])) / ticksPerSecond
}
