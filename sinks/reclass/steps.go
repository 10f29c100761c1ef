package reclass

import (
	"context"
	"fmt"

	"github.com/natron/natron/sinks"
)

// Sinks returns the classify and declassify steps.
func (inv *Inventory) Sinks() []sinks.Sink {
	classify := newStep("classify", "Gives a node its classes and parameters in the reclass inventory.", inv.classify)
	declassify := newStep("declassify", "Removes a node's generated file from the reclass inventory.", inv.declassify)
	switch {
	case inv.root == "":
		classify.kind.Unavailable = "reclass.inventory is not set"
		declassify.kind.Unavailable = classify.kind.Unavailable
	case len(inv.sources) == 0:
		classify.kind.Unavailable = "reclass.class_mapping is not set"
	}
	return []sinks.Sink{classify, declassify}
}

// An action is idempotent, so a repeated call needs no care.
type action func(ctx context.Context, node string, data map[string]any) (result, error)

type step struct {
	kind sinks.Kind
	act  action
}

func newStep(name, doc string, act action) *step {
	return &step{act: act, kind: sinks.Kind{
		Name:   name,
		Doc:    doc,
		Result: []string{"changed", "classes", "node_params", "cluster_params", "overrides"},
		Keys: []sinks.Key{
			{Name: "node", Doc: "The node's name, which is its minion id.", Type: sinks.String, Default: "${{ minion }}"},
			{Name: "data", Doc: "The values for the mapping's <<key>> places.", Type: sinks.Map, Default: "${{ payload }}"},
		},
		Check: func(args sinks.Args) error {
			if node, written := args["node"].(string); written {
				return checkNodeName(node)
			}
			return nil
		},
		Prepare: func(args sinks.Args) (sinks.Args, error) {
			return args, checkNodeName(args.String("node"))
		},
	}}
}

func (s *step) Kind() sinks.Kind { return s.kind }

func (s *step) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	if s.kind.Unavailable != "" {
		return sinks.Outcome{}, fmt.Errorf("cannot %s: %s", s.kind.Name, s.kind.Unavailable)
	}
	node := call.Args.String("node")
	if err := checkNodeName(node); err != nil {
		return sinks.Outcome{}, err
	}
	data, _ := call.Args["data"].(map[string]any)
	res, err := s.act(ctx, node, data)
	if err != nil {
		return sinks.Outcome{}, fmt.Errorf("%s %s: %w", s.kind.Name, node, err)
	}
	return sinks.Outcome{Result: res.data()}, nil
}

type result struct {
	classification
	changed   bool
	overrides *tree // all cluster parameters now on file
}

func (r result) data() map[string]any {
	classes := make([]any, len(r.classes))
	for i, class := range r.classes {
		classes[i] = class
	}
	return map[string]any{
		"changed":        r.changed,
		"classes":        classes,
		"node_params":    mapOf(r.nodeParams).data(),
		"cluster_params": mapOf(r.clusterParams).data(),
		"overrides":      r.overrides.data(),
	}
}

// classify works out everything before it writes, so bad data changes nothing.
// It fills in only what it will write, so data need not have other keys.
func (inv *Inventory) classify(ctx context.Context, node string, data map[string]any) (result, error) {
	manual, err := inv.manual.find(node)
	if err != nil {
		return result{}, err
	}
	var c classification
	entries := inv.currentMapping().matching(data)
	if manual == "" {
		if err := c.fillNode(entries, data); err != nil {
			return result{}, err
		}
	}
	if err := c.fillCluster(entries, data); err != nil {
		return result{}, err
	}
	res := result{classification: c}
	if res.overrides, res.changed, err = inv.overrides.set(ctx, c.clusterParams); err != nil {
		return result{}, err
	}
	var changed bool
	switch {
	case manual != "":
		changed, err = inv.yieldNode(ctx, node, manual)
	// Without a class to give, a file that is there stays: the formula's
	// storage.node state writes controllers into the same folder.
	case len(c.classes) > 0:
		changed, err = inv.writeNode(ctx, node, c)
	}
	res.changed = res.changed || changed
	return res, err
}

func (inv *Inventory) declassify(ctx context.Context, node string, _ map[string]any) (res result, err error) {
	if res.overrides, err = inv.overrides.params(); err != nil {
		return result{}, err
	}
	res.changed, err = inv.disk.remove(ctx, inv.nodePath(node))
	return res, err
}
