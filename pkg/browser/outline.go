package browser

import (
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/plain"
)

// node is one of the accessibility tree, which has what a page shows and leaves out how.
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
	o := outline{nodes: map[string]*node{}}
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
	nodes      map[string]*node
	text, line strings.Builder
	// inRow keeps a table's row, or a list's item with its marker, on one line.
	inRow, marked bool
}

func (o *outline) endLine() {
	if o.inRow || o.marked {
		if !strings.HasSuffix(o.line.String(), " ") {
			o.line.WriteString(" ")
		}
		return
	}
	if line := strings.TrimSpace(o.line.String()); line != "" {
		o.text.WriteString(line + "\n")
	}
	o.line.Reset()
}

func (o *outline) write(text string) {
	if strings.HasSuffix(o.line.String(), " ") {
		text = strings.TrimPrefix(text, " ")
	}
	o.line.WriteString(text)
	o.marked = false
}

func (o *outline) children(n *node) {
	for _, id := range n.ChildIDs {
		if child := o.nodes[id]; child != nil {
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
	switch role {
	case "StaticText":
		o.write(n.Name.String())
	case "ListMarker":
		o.write(n.Name.String())
		o.marked = true
	case "image", "Iframe":
		if name := n.Name.String(); name != "" || role == "Iframe" {
			o.write(fmt.Sprintf("(%s %q)", strings.ToLower(role), name))
		}
	case "link", "button", "textbox", "searchbox", "combobox", "checkbox", "radio", "switch", "slider", "spinbutton", "tab", "option",
		"menuitem", "menuitemcheckbox", "menuitemradio", "DisclosureTriangle", "Date", "DateTime", "InputTime", "ColorWell":
		o.control(n, role)
	case "cell", "gridcell", "columnheader", "rowheader":
		o.write("| ")
		o.children(n)
		o.endLine()
	case "row":
		o.endLine()
		outer := o.inRow
		o.inRow = true
		o.children(n)
		o.inRow = outer
		o.endLine()
	case "none", "strong", "emphasis", "code", "mark", "time", "subscript", "superscript", "insertion", "deletion", "Abbr", "LabelText":
		o.children(n)
	default:
		if o.endLine(); role == "heading" {
			o.write("# ")
		}
		o.children(n)
		o.endLine()
	}
}

func (o *outline) control(n *node, role string) {
	text := fmt.Sprintf("[%d] %s %q", n.BackendDOMNodeID, strings.ToLower(role), strings.TrimSpace(n.Name.String()))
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
	if line := o.line.String(); line != "" && !strings.HasSuffix(line, " ") {
		text = " " + text
	}
	o.write(text + " ")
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
