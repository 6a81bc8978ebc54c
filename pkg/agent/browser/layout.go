package browser

import (
	"slices"
	"strings"
)

// drawn is how a node looks on the screen. A reader sees that, but the accessibility tree leaves it out.
type drawn struct {
	id     int
	parent *drawn
	// box is the nearest element, this one or an ancestor, that is laid out as a block and not as part of a line.
	box                      *drawn
	left, top, right, bottom float64
	// marks are the styles of its text, outermost first.
	marks []mark
	// clickable says that the page answers a click on it, whatever its role.
	clickable, pointer bool
}

// mark is how plain text shows a style that changes the meaning, such as a line through a price.
type mark struct{ open, close string }

var struck, raised, lowered = mark{"~~", "~~"}, mark{"^(", ")"}, mark{"_(", ")"}

// snapshot holds a document in columns, where each text is an index of Strings.
type snapshot struct {
	Strings   []string
	Documents []struct {
		Nodes struct {
			ParentIndex, NodeName, BackendNodeID []int
			Attributes                           [][]int
			IsClickable                          struct{ Index []int }
		}
		Layout struct {
			NodeIndex []int
			Styles    [][]int
			Bounds    [][4]float64
		}
	}
}

type style struct{ display, decoration, align, cursor string }

// layout gives the nodes of the page by their numbers.
func (p *Page) layout() (map[int]*drawn, error) {
	var s snapshot
	err := p.call("DOMSnapshot.captureSnapshot", args{"computedStyles": []string{"display", "text-decoration-line", "vertical-align", "cursor"}}, &s)
	if err != nil || len(s.Documents) == 0 {
		return nil, err
	}
	nodes, laid := s.Documents[0].Nodes, s.Documents[0].Layout
	all, styles := make([]drawn, len(nodes.ParentIndex)), map[int]style{}
	for i, at := range laid.NodeIndex {
		d, bounds := &all[at], laid.Bounds[i]
		d.left, d.top, d.right, d.bottom = bounds[0], bounds[1], bounds[0]+bounds[2], bounds[1]+bounds[3]
		if of := laid.Styles[i]; len(of) == 4 && s.text(nodes.NodeName[at]) != "#text" {
			styles[at] = style{s.text(of[0]), s.text(of[1]), s.text(of[2]), s.text(of[3])}
		}
	}
	byID := make(map[int]*drawn, len(all))
	for i := range all { // a parent comes before its children
		d := &all[i]
		if above := nodes.ParentIndex[i]; above >= 0 {
			d.parent = &all[above]
			d.box, d.marks, d.pointer = d.parent.box, d.parent.marks, d.parent.pointer
		}
		if own, styled := styles[i]; styled {
			d.apply(s.text(nodes.NodeName[i]), own)
		}
		d.id = nodes.BackendNodeID[i]
		byID[d.id] = d
	}
	s.findClickable(all)
	return byID, nil
}

func (s *snapshot) text(index int) string {
	if index < 0 {
		return ""
	}
	return s.Strings[index]
}

func (d *drawn) apply(tag string, own style) {
	if own.display != "inline" && own.display != "contents" {
		d.box = d
	}
	d.marks, d.pointer = slices.Clip(d.marks), own.cursor == "pointer"
	if strings.Contains(own.decoration, "line-through") && !slices.Contains(d.marks, struck) {
		d.marks = append(d.marks, struck)
	}
	// Common style sheets position SUP and SUB without vertical-align, so the tag counts too.
	if tag == "SUP" || own.align == "super" {
		d.marks = append(d.marks, raised)
	} else if tag == "SUB" || own.align == "sub" {
		d.marks = append(d.marks, lowered)
	}
}

// findClickable marks the nodes that listen for clicks or show a hand cursor. It skips a container that only listens on behalf of
// its children.
func (s *snapshot) findClickable(all []drawn) {
	nodes := s.Documents[0].Nodes
	listens, holds := map[int]bool{}, map[*drawn]bool{}
	for _, i := range nodes.IsClickable.Index {
		listens[i] = true
	}
	for i := len(all) - 1; i > 0; i-- {
		d := &all[i]
		if d.parent == nil || slices.Contains([]string{"HTML", "BODY", "LABEL"}, s.text(nodes.NodeName[i])) {
			continue
		}
		declared := slices.ContainsFunc(nodes.Attributes[i], func(name int) bool { return s.text(name) == "onclick" })
		d.clickable = d.pointer && !d.parent.pointer || listens[i] && (declared || !holds[d])
		holds[d.parent] = holds[d.parent] || holds[d] || d.clickable
	}
}
