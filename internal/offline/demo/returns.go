package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
)

// This file writes what a host returns for a highstate, in Salt's own form.

// A stateRun is a highstate of the whole fleet.
type stateRun struct {
	ago    time.Duration
	isTest bool
}

// A state is one of a highstate. requires is the id of another, or empty.
type state struct{ id, fun, name, sls, requires, commentIfOK string }

func (h host) states() []state {
	const isInstalled = "All specified packages are already installed"
	file := func(id, path, sls, requires string) state {
		return state{id, "file.managed", path, sls, requires, "File " + path + " is in the correct state"}
	}
	service := func(name, sls string) state {
		return state{name + "-service", "service.running", name, sls, name + "-config", "The service " + name + " is already running"}
	}
	return []state{
		{"chrony", "pkg.installed", "chrony", "base.time", "", isInstalled},
		{"deploy", "user.present", "deploy", "base.users", "", "User deploy is present and up to date"},
		file("motd", "/etc/motd", "base.motd", ""),
		file("sshd-config", "/etc/ssh/sshd_config", "base.ssh", ""),
		service("sshd", "base.ssh"),
		{h.service, "pkg.installed", h.service, h.role.name, "", isInstalled},
		file(h.service+"-config", h.config, h.role.name, h.service),
		service(h.service, h.role.name),
	}
}

// A stateResult is one entry of a state return. Result is nil for what a test run would change.
type stateResult struct {
	ID       string            `json:"__id__"`
	SLS      string            `json:"__sls__"`
	Number   int               `json:"__run_num__"`
	Name     string            `json:"name"`
	Result   *bool             `json:"result"`
	Comment  string            `json:"comment"`
	Changes  map[string]string `json:"changes"`
	Duration float64           `json:"duration"`
}

// results returns a host's return, and its exit code.
func (run stateRun) results(h host) (results map[string]stateResult, retcode int) {
	results = map[string]stateResult{}
	failed := map[string]bool{}
	for i, s := range h.states() {
		result := run.result(h, s)
		if failed[s.requires] {
			result = stateResult{Result: new(false), Comment: "One or more requisite failed: " + s.sls + "." + s.requires}
		}
		if result.Result != nil && !*result.Result {
			failed[s.id] = true
			retcode = 2
		}
		if result.Changes == nil {
			result.Changes = map[string]string{}
		}
		result.ID = s.id
		result.SLS = s.sls
		result.Number = i
		result.Name = s.name
		result.Duration = float64(12 + h.number*(i+7)%90)
		module, function, _ := strings.Cut(s.fun, ".")
		results[fmt.Sprintf("%s_|-%s_|-%s_|-%s", module, s.id, s.name, function)] = result
	}
	return results, retcode
}

func (run stateRun) result(h host, s state) stateResult {
	for _, t := range troubles {
		if !run.isTest && t.state == s.id && t.covers(run.ago) && glob.Match(t.hosts, h.name) {
			return stateResult{Result: new(false), Comment: t.comment}
		}
	}
	for _, e := range edits {
		if e.state != s.id || !run.sees(e) || !glob.Match(e.hosts, h.name) {
			continue
		}
		changes := map[string]string{"diff": "--- \n+++ \n" + e.diff}
		if run.isTest {
			return stateResult{Comment: "The file " + s.name + " is set to be changed", Changes: changes}
		}
		return stateResult{Result: new(true), Comment: "File " + s.name + " updated", Changes: changes}
	}
	return stateResult{Result: new(true), Comment: s.commentIfOK}
}

// sees reports whether an edit came before the run, and after the highstate before that.
func (run stateRun) sees(e edit) bool {
	previous := lastHighstate
	for previous <= run.ago {
		previous += highstateEvery
	}
	return span{from: previous, until: run.ago}.covers(e.ago)
}
