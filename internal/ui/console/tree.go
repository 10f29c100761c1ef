package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/internal/value"
)

// A tree leaves nothing out. These bound what it costs a browser: what lies past
// them is one folded piece of indented text.
const (
	maxNodes     = 4000
	maxTreeDepth = 24
	// maxBranches is the most children of one node. More are put in groups.
	maxBranches = 100
	// openRows is how many rows are unfolded at first sight.
	openRows = 60
	// maxInline is the longest text that is not folded, in bytes.
	maxInline = 160
)

// A treeNode is a value in a folding tree. It folds if it has Children or a Block.
type treeNode struct {
	Key string
	// Text is a short value, or else says what is folded. Class says which.
	Text, Class string
	Children    []*treeNode
	Block       string
	Open        bool

	value any
	depth int
	// first is the index of the first item, in a group of a list's items.
	first int
}

// tree returns the top nodes for JSON that has been masked.
func tree(text json.RawMessage) []*treeNode {
	v, err := value.DecodeOrdered(text)
	if err != nil {
		v = string(text)
	}
	return treeOf(v)
}

// treeOf goes breadth first, so that a large field cannot crowd out those after it.
func treeOf(v any) []*treeNode {
	root := newTreeNode("", v)
	nodes, rows := 0, 0
	for queue := []*treeNode{root}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		size := sizeOf(node.value)
		if size == 0 {
			continue
		}
		if nodes+min(size, maxBranches) > maxNodes || node.depth == maxTreeDepth {
			node.Block = indented(node.value)
			continue
		}
		node.branch()
		nodes += len(node.Children)
		queue = append(queue, node.Children...)
		if node == root || node.Open && rows+len(node.Children) <= openRows {
			rows += len(node.Children)
			node.offerToOpen()
		} else {
			node.Open = false
		}
	}
	if root.Children == nil {
		root.Open = true
		return []*treeNode{root}
	}
	return root.Children
}

// offerToOpen marks the children that unfold if there is room when their turn comes.
func (n *treeNode) offerToOpen() {
	for _, child := range n.Children {
		size := sizeOf(child.value)
		child.Open = size > 0 && size <= openRows && child.depth < maxTreeDepth
	}
}

func newTreeNode(key string, v any) *treeNode {
	node := &treeNode{Key: key, value: v, Class: "dim"}
	text, isText := v.(string)
	_, isList := v.([]any)
	switch size := sizeOf(v); {
	case size > 0 && isList:
		node.Text = "[" + display.Count(size, "item") + "]"
	case size > 0:
		node.Text = "{" + display.Count(size, "field") + "}"
	case len(text) > maxInline || strings.Contains(text, "\n"):
		node.Text = display.Clip(strings.Join(strings.Fields(display.Clip(text, maxInline)), " "), maxInline/2)
		node.Block = text
	case isText:
		node.Text = `"` + text + `"`
		node.Class = "text"
	default:
		encoded, _ := value.Encode(v) // it was decoded from JSON
		node.Text = string(encoded)
		node.Class = "literal"
	}
	return node
}

// sizeOf counts the entries of a mapping or a list. Anything else has none.
func sizeOf(v any) int {
	switch v := v.(type) {
	case value.Map:
		return len(v)
	case []any:
		return len(v)
	}
	return 0
}

// branch gives the node a child for each entry, or for each group of them.
func (n *treeNode) branch() {
	size := sizeOf(n.value)
	perGroup := 1
	for size > perGroup*maxBranches {
		perGroup *= maxBranches
	}
	for start := 0; start < size; start += perGroup {
		child := n.child(start, min(start+perGroup, size))
		child.depth = n.depth + 1
		n.Children = append(n.Children, child)
	}
}

// child returns the node for the entries from start up to end.
func (n *treeNode) child(start, end int) *treeNode {
	isGroup := end-start > 1
	if pairs, isMapping := n.value.(value.Map); isMapping {
		if isGroup {
			return newTreeNode(display.Clip(pairs[start].Key, 40)+" …", pairs[start:end])
		}
		return newTreeNode(pairs[start].Key, pairs[start].Value)
	}
	items, _ := n.value.([]any)
	if !isGroup {
		return newTreeNode(fmt.Sprint(n.first+start), items[start])
	}
	group := newTreeNode(fmt.Sprintf("%d … %d", n.first+start, n.first+end-1), items[start:end])
	group.first = n.first + start
	return group
}

// indented writes v as JSON, on one line only if indenting would multiply its size.
func indented(v any) string {
	text, _ := value.Encode(v) // it was decoded from JSON
	var spread bytes.Buffer
	if indentCost(v, 1) > 4*len(text)+4096 || json.Indent(&spread, text, "", "  ") != nil {
		return string(text)
	}
	return spread.String()
}

// indentCost returns about how many bytes indenting adds to v.
func indentCost(v any, depth int) int {
	cost := 2 * depth
	pairs, _ := v.(value.Map)
	for _, pair := range pairs {
		cost += indentCost(pair.Value, depth+1)
	}
	items, _ := v.([]any)
	for _, item := range items {
		cost += indentCost(item, depth+1)
	}
	return cost
}
