package slacktest

import (
	"encoding/json"
	"unicode/utf8"
)

// Slack's limits on what can be pressed.
const (
	maxActions = 25
	maxID      = 255
	maxValue   = 2_000
)

// A button is one that a message shows. Its BlockID is that of the block around it.
type button struct {
	block
	label string
}

// Buttons returns the labels of the message's buttons.
func (m Message) Buttons() []string {
	var labels []string
	for _, b := range m.buttons() {
		labels = append(labels, b.label)
	}
	return labels
}

func (m Message) buttons() []button {
	var blocks []block
	_ = json.Unmarshal([]byte(m.Blocks), &blocks) // they have been checked, or there are none
	var found []button
	for _, b := range blocks {
		for _, element := range b.pressable() {
			var label struct{ Text string }
			_ = json.Unmarshal(element.Text, &label) // as above
			element.BlockID = b.BlockID
			found = append(found, button{block: element, label: label.Text})
		}
	}
	return found
}

// pressable returns the buttons of a block.
func (b block) pressable() []block {
	var buttons []block
	for _, element := range b.Elements {
		if element.Type == "button" {
			buttons = append(buttons, element)
		}
	}
	if b.Accessory != nil && b.Accessory.Type == "button" {
		buttons = append(buttons, *b.Accessory)
	}
	return buttons
}

// validButtons checks the ids and the buttons of a message's blocks.
func validButtons(blocks []block) bool {
	blockIDs := ids{}
	for _, b := range blocks {
		hasBadCount := b.Type == "actions" && (len(b.Elements) == 0 || len(b.Elements) > maxActions)
		if hasBadCount || !blockIDs.add(b.BlockID) {
			return false
		}
		actionIDs := ids{}
		for _, element := range b.pressable() {
			knownStyle := element.Style == "" || element.Style == "primary" || element.Style == "danger"
			if !knownStyle || !actionIDs.add(element.ActionID) || utf8.RuneCountInString(element.Value) > maxValue {
				return false
			}
		}
	}
	return true
}

// ids are those that are taken.
type ids map[string]bool

// add reports whether id can be used. Slack makes one up for an empty id.
func (taken ids) add(id string) bool {
	isFree := id == "" || !taken[id]
	taken[id] = true
	return isFree && utf8.RuneCountInString(id) <= maxID
}
