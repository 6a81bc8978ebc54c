package browser

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
)

// node is a node of the accessibility tree. That tree has what a page shows, but not how it looks.
type node struct {
	NodeID            string
	Ignored           bool
	Role, Name, Value value
	Properties        []struct {
		Name  string
		Value value
	}
	ChildIDs         []string
	BackendDOMNodeID int
}

type value struct{ Value any }

func (v value) String() string {
	if v.Value == nil {
		return ""
	}
	return fmt.Sprint(v.Value)
}

func (n *node) property(name string) string {
	for _, p := range n.Properties {
		if p.Name == name {
			return p.Value.String()
		}
	}
	return ""
}

// Read gives the page's title, address and text, with a number on each thing that can be used.
func (p *Page) Read() (string, error) {
	var tree struct{ Nodes []node }
	if err := p.call("Accessibility.getFullAXTree", nil, &tree); err != nil || len(tree.Nodes) == 0 {
		return "", err
	}
	layout, err := p.layout()
	if err != nil {
		return "", err
	}
	o := outline{nodes: map[string]*node{}, layout: layout}
	for i := range tree.Nodes {
		o.nodes[tree.Nodes[i].NodeID] = &tree.Nodes[i]
	}
	root := &tree.Nodes[0]
	fmt.Fprintf(&o.text, "%s <%s>\n\n", plain.Line(root.Name.String(), 300), plain.Line(root.property("url"), 2000))
	o.children(root)
	o.endLine()
	return plain.Text(o.text.String()), nil
}

type outline struct {
	nodes  map[string]*node
	layout map[int]*drawn
	text   strings.Builder
	line   []byte
	// inRow keeps a table's row, or a list's item with its marker, on one line.
	inRow, marked bool
	// last is the text that was written last. open are its marks that are not yet closed on this line.
	last *drawn
	open []mark
	// bare collects the text without marks. It is set only for the outline of a control's name.
	bare *strings.Builder
}

func (o *outline) endLine() {
	if o.setMarks(nil); o.inRow || o.marked {
		o.space()
		return
	}
	if line := bytes.TrimSpace(o.line); len(line) > 0 {
		o.text.WriteString(string(line) + "\n")
	}
	o.line = o.line[:0]
}

func (o *outline) spaced() bool { return len(o.line) == 0 || o.line[len(o.line)-1] == ' ' }

func (o *outline) space() {
	if !o.spaced() {
		o.line = append(o.line, ' ')
	}
}

// setMarks closes and opens marks until exactly the given ones are open. A mark is closed before any trailing space.
func (o *outline) setMarks(marks []mark) {
	for len(o.open) > len(marks) || !slices.Equal(o.open, marks[:len(o.open)]) {
		inner := len(o.open) - 1
		o.line = slices.Insert(o.line, len(bytes.TrimRight(o.line, " ")), []byte(o.open[inner].close)...)
		o.open = o.open[:inner]
	}
	for _, m := range marks[len(o.open):] {
		o.line = append(o.line, m.open...)
	}
	o.open = marks
}

func (o *outline) write(text string, marks ...mark) {
	words := strings.TrimPrefix(text, " ")
	if words != text {
		o.space()
	}
	if words != "" {
		o.setMarks(marks)
		o.line, o.marked = append(o.line, words...), false
	}
}

// words writes a piece of the page's text. It first adds a space or a line break if the page shows a gap there.
func (o *outline) words(text string, d *drawn) {
	if o.bare != nil {
		o.bare.WriteString(text)
	}
	if d == nil {
		o.write(text)
		return
	}
	const narrowestGap = 2
	switch last := o.last; {
	case last == nil:
	case d.box != last.box && d.top >= last.bottom-narrowestGap:
		o.endLine()
	case d.box != last.box || d.left-last.right >= narrowestGap:
		o.space()
	}
	o.number(d, "")
	o.write(text, d.marks...)
	o.last = d
}

// number writes the number of a clickable node, and of each clickable element around it. Each number is written once.
func (o *outline) number(d *drawn, name string) {
	if d == nil || o.bare != nil {
		return
	}
	if o.number(d.parent, ""); !d.clickable {
		return
	}
	if name != "" {
		name = fmt.Sprintf(" %q", name)
	}
	o.space()
	o.write(fmt.Sprintf("[%d] clickable%s: ", d.id, name))
	d.clickable, o.marked, o.last = false, true, nil
}

func (o *outline) children(n *node) {
	for _, id := range n.ChildIDs {
		if child := o.nodes[id]; child != nil {
			// The text that a style sheet adds has no node of its own.
			child.BackendDOMNodeID = cmp.Or(child.BackendDOMNodeID, n.BackendDOMNodeID)
			o.add(child)
		}
	}
}

func (o *outline) add(n *node) {
	role := n.Role.String()
	if n.Ignored {
		role = "none"
	} else if n.property("editable") != "" && n.property("focusable") == "true" && role == "generic" {
		role = "textbox"
	}
	d := o.layout[n.BackendDOMNodeID]
	switch role {
	case "StaticText":
		o.words(n.Name.String(), d)
	case "ListMarker":
		o.write(n.Name.String())
		o.marked, o.last = true, nil
	case "image", "Iframe":
		o.number(d, "")
		if name := n.Name.String(); o.bare != nil {
			o.words(" "+name+" ", nil)
		} else if name != "" || role == "Iframe" {
			o.write(fmt.Sprintf("(%s %q)", strings.ToLower(role), name))
		}
	case "link", "button", "textbox", "searchbox", "combobox", "checkbox", "radio", "switch", "slider", "spinbutton", "tab", "option",
		"menuitem", "menuitemcheckbox", "menuitemradio", "DisclosureTriangle", "Date", "DateTime", "InputTime", "ColorWell":
		if o.bare != nil {
			o.children(n)
			return
		}
		if d != nil {
			d.clickable = false
			o.number(d.parent, "")
		}
		o.control(n, role)
	case "cell", "gridcell", "columnheader", "rowheader":
		o.write("| ")
		o.contents(n, d)
		o.endLine()
	case "row":
		o.endLine()
		outer := o.inRow
		o.inRow = true
		o.contents(n, d)
		o.inRow = outer
		o.endLine()
	case "none", "strong", "emphasis", "code", "mark", "time", "subscript", "superscript", "insertion", "deletion", "Abbr", "LabelText":
		o.children(n)
	default:
		if d != nil && role == "generic" && d.box != d { // part of a line
			o.contents(n, d)
			return
		}
		if o.endLine(); role == "heading" && o.bare == nil {
			o.write("# ")
			o.last = nil
		}
		o.contents(n, d)
		o.endLine()
	}
}

// contents writes an element's children, after its number if it is clickable.
func (o *outline) contents(n *node, d *drawn) {
	if d == nil || !d.clickable {
		o.children(n)
		return
	}
	var label string
	if len(n.ChildIDs) == 0 {
		label = n.Name.String()
	}
	o.number(d, label)
	o.children(n)
	o.marked = false
}

// name returns a control's name. If the name comes from the text that the control shows, it has that text's gaps and marks.
func (o *outline) name(n *node) string {
	inner := outline{nodes: o.nodes, layout: o.layout, inRow: true, bare: new(strings.Builder)}
	inner.children(n)
	inner.endLine()
	if name := n.Name.String(); strings.Join(strings.Fields(name), "") != strings.Join(strings.Fields(inner.bare.String()), "") {
		return strings.TrimSpace(name)
	}
	return string(bytes.TrimSpace(inner.line))
}

func (o *outline) control(n *node, role string) {
	text := fmt.Sprintf("[%d] %s %q", n.BackendDOMNodeID, strings.ToLower(role), o.name(n))
	if held := n.Value.String(); held != "" {
		text += fmt.Sprintf(" = %q", held)
	}
	if address := n.property("url"); address != "" {
		text += " <" + plain.Line(address, 300) + ">"
	}
	for _, state := range []string{"checked", "selected", "expanded", "disabled"} {
		if n.property(state) == "true" {
			text += " " + state
		}
	}
	if options := o.options(n); len(options) > 0 {
		text += " of " + plain.Line(strings.Join(options, ", "), 1000)
	}
	o.write(" " + text + " ")
}

func (o *outline) options(n *node) (names []string) {
	for _, id := range n.ChildIDs {
		if child := o.nodes[id]; child != nil && child.Role.String() == "option" {
			names = append(names, fmt.Sprintf("%q", child.Name))
		} else if child != nil {
			names = append(names, o.options(child)...)
		}
	}
	return names
}
