package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

const chatRules = `
rules:
  - name: patch
    on: patch
    steps:
      - {id: announce, slack: {text: Patching}}
      - id: roll
        each:
          items: ${{ map(1..%d, "web" + string(#)) }}
          batch: [1, 2, 10%%]
          steps:
            - {if: item == "web2", wait: {on: go-on}}
            - call: {flow: patch, with: {host: "${{ item }}"}}
            - {if: item == "web3", slack: {thread: announce, text: web3 was here}}
            - {if: item == "web2", fail: no space on web2}
      - slack: {update: announce, text: "${{ summary(steps.roll) }}"}
    on_failure:
      - slack: {update: announce, text: "${{ summary(steps.roll) }}"}
flows:
  - name: patch
    inputs: {host: {type: minion}}
    steps: [slack: {group: patching, text: "${{ inputs.host }} is patched"}]
`

func TestOneMessageFollowsARollout(t *testing.T) {
	t.Parallel()
	items := natrontest.Length(200, 5000)
	s := newSite(t, "{}")
	s.Write("rules/a.yaml", fmt.Sprintf(chatRules, items))
	s.Start()
	s.MustRun("send", "patch")
	heading := fmt.Sprintf("*patching* is under way: 1 running, 2 succeeded, 0 failed, %d to go (of %d)\n", items-3, items)
	s.awaitMessage(heading, ":hourglass_flowing_sand: web2\n", ":white_check_mark: web3 is patched")
	wantEqual(t, "the thread", s.awaitMessage("web3 was here").ThreadTS, s.awaitMessage("Patching").TS)

	s.MustRun("send", "go-on")
	heading = fmt.Sprintf("*patching* has failed: 0 running, 2 succeeded, 1 failed, %d skipped (of %d)\n", items-3, items)
	s.awaitMessage(heading, ":x: web2 is patched — step fail_4: no space on web2")
	s.awaitMessage("stopped: 1 failed", "failed on web2: step fail_4: no space on web2", " more: not started: more than max_failures (0)")

	s.edit("rules/a.yaml", `item == "web2", fail`, `item == "web0", fail`)
	s.Stop()
	s.Start()
	s.MustRun("runs", "retry", "1-1")
	s.Kill()
	s.Start()
	group := s.awaitMessage(fmt.Sprintf("*patching* has succeeded: 0 running, %d succeeded, 0 failed (of %[1]d)\n", items), "more lines left out")
	wantEqual(t, "a line is not done", strings.Contains(group.Text, ":x:") || strings.Contains(group.Text, ":hourglass"), false)
	s.awaitMessage(fmt.Sprintf("%d succeeded (of %[1]d items)", items))
	wantEqual(t, "messages", len(s.slack.Messages()), 3)
}
