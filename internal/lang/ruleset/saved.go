package ruleset

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
)

const hashSize = 8 // bytes, before they are written as hex

// saved is all that is needed to load one rule again. It is stored.
type saved struct {
	Name string `json:"name"`
	YAML string `json:"yaml,omitempty"`
	// Flows has the YAML of each flow that it calls, directly or not.
	Flows []string        `json:"flows,omitempty"`
	Vars  json.RawMessage `json:"vars,omitempty"`
	Ref   string          `json:"ref,omitempty"` // of a Script, whose YAML has only its options
	File  string          `json:"file"`
	Line  int             `json:"line"`
}

// identify gives the rule its name, its position and its hash. Runs are stored
// with the hash, so what goes into it must not change.
func (r *Rule) identify(s saved) {
	text := fmt.Appendf(nil, "%q %q %q %q", s.Name, s.YAML, s.Vars, s.Ref)
	for _, flow := range s.Flows {
		text = fmt.Appendf(text, " %q", flow)
	}
	sum := sha256.Sum256(text)
	r.Hash = hex.EncodeToString(sum[:hashSize])
	r.Name = s.Name
	r.File = s.File
	r.Line = s.Line
	r.saved = s
}

// Source returns the rule's YAML. A Script has only its options.
func (r *Rule) Source() string { return r.saved.YAML }

// Save returns the rule as JSON that Set.Restore reads. It holds no secret.
func (r *Rule) Save() json.RawMessage {
	text, _ := json.Marshal(r.saved) // strings and valid JSON always encode
	return text
}

// Restore loads a saved rule, so that a run can finish as it began after the
// rule's file has changed. It uses the sinks and secrets of s.
func (s *Set) Restore(text json.RawMessage) (*Rule, error) {
	var was saved
	if err := json.Unmarshal(text, &was); err != nil {
		return nil, fmt.Errorf("saved rule: %w", err)
	}
	l := newLoader(s.opts)
	l.secrets = s.secrets
	if was.Ref != "" && was.YAML == "" {
		return l.scriptRule(was, nil), nil
	}
	vars, _ := value.Decode(was.Vars) // absent if the rule uses none
	l.opts.Vars, _ = vars.(map[string]any)
	docs := yamlfile.Parse("saved rule "+was.Name, []byte(was.YAML), &l.problems)
	if len(docs) != 1 {
		damaged := fmt.Errorf("saved rule %s is damaged", was.Name)
		return nil, errors.Join(damaged, l.problems.Sorted().Err())
	}
	if was.Ref != "" {
		r := l.scriptRule(was, docs[0].Fields(ScriptOptionKeys...))
		return r, l.problems.Sorted().Err()
	}
	for _, flow := range was.Flows {
		for _, n := range yamlfile.Parse("saved flow of rule "+was.Name, []byte(flow), &l.problems) {
			l.declareFlow(n)
		}
	}
	r := l.rule(docs[0])
	r.identify(was)
	return r, l.problems.Sorted().Err()
}

func (l *loader) save(n yamlfile.Node, name string, flows map[string]*Flow) saved {
	s := saved{
		Name: name,
		YAML: marshal(n),
		File: n.Pos().File,
		Line: n.Pos().Line,
	}
	for _, name := range names(flows) {
		s.Flows = append(s.Flows, flows[name].yaml)
	}
	mayUseVars := func(text string) bool { return strings.Contains(text, "vars") }
	if !mayUseVars(s.YAML) && !slices.ContainsFunc(s.Flows, mayUseVars) {
		return s
	}
	var err error
	s.Vars, err = value.Encode(l.opts.Vars)
	if err != nil {
		n.Errorf("cannot store the rule: %v", err)
	}
	return s
}

func marshal(n yamlfile.Node) string {
	text, err := n.Marshal()
	if err != nil {
		n.Errorf("cannot store this: %v", err)
	}
	return string(text)
}
