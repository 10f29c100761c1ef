package engine

import (
	"encoding/json"
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
)

// Again returns the nest for another round, in which the parts that did not succeed
// go once more. Each does so from its first step, unless resume is set.
func (n *Nest) Again(resume bool) *Nest {
	next := &Nest{
		Parts:        slices.Clone(n.Parts),
		OfMinions:    n.OfMinions,
		Waves:        n.Waves,
		EarlierWaves: n.Waves,
		Gated:        n.Waves,
	}
	for i := range next.Parts {
		part := &next.Parts[i]
		if part.Status == Succeeded || part.IsDropped {
			continue
		}
		if part.HasFailed() {
			part.EarlierError = part.Error
		}
		part.Status = Queued
		part.Error = ""
		part.Results = nil
		if !part.IsGate {
			part.Wave = 0
		}
		if !resume {
			part.Kept = Refs{}
		}
	}
	return next
}

// Relist is for a nest from Again whose step now has the listed items. Those that it
// had keep their places, and so their runs.
func (n *Nest) Relist(listed []Part) {
	if len(n.Parts) == 0 {
		n.Parts = listed
		return
	}
	identities := make([]string, len(listed))
	isListed := map[string]bool{}
	for i := range listed {
		identities[i] = listed[i].identity()
		isListed[identities[i]] = true
	}
	items := slices.Clone(n.Items())
	for i := range items {
		identity := items[i].identity()
		items[i].relist(isListed[identity])
		delete(isListed, identity)
	}
	for i, part := range listed {
		if isListed[identities[i]] {
			part.Name = ruleset.ItemPart(len(items))
			items = append(items, part)
		}
	}
	n.Parts = slices.Concat(items, n.Gates())
}

// identity is the same for an item before and after it is stored, which escapes <, > and &.
func (p *Part) identity() string {
	text, _ := json.Marshal(p.Value) // it is JSON already
	return string(text)
}

func (p *Part) relist(isListed bool) {
	if p.Status == Succeeded {
		return
	}
	p.IsDropped = !isListed
	p.Status = Queued
	p.Error = ""
	if p.IsDropped {
		p.Status = Skipped
		p.Error = "no longer among the items"
	}
}
