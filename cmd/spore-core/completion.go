package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/operate/settings"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

func init() {
	register("completion", machine, "Print the completion script for bash, zsh or fish.", &completionVerb{})
	register("__complete", hidden, "List what may follow some words.", &completeVerb{})
}

// Each script asks `spore __complete`, and offers files when that has nothing.
const (
	bashCompletion = `_spore() {
	mapfile -t COMPREPLY < <(spore __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _spore spore
`
	zshCompletion = `#compdef spore
_spore() {
	local found="$(spore __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"
	if [[ -n $found ]]; then compadd -- "${(@f)found}"; else _files; fi
}
if [[ $funcstack[1] == _spore ]]; then _spore "$@"; else compdef _spore spore; fi
`
	fishCompletion = `function __spore_complete
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	set -l found (spore __complete -- $words[2..] "$current" 2>/dev/null)
	if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c spore -f -a '(__spore_complete)'
`
)

type completionVerb struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (v *completionVerb) Run(flags *globals) error {
	script := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[v.Shell]
	return flags.outcome(map[string]string{"shell": v.Shell, "script": script}, "%s", strings.TrimSuffix(script, "\n"))
}

type completeVerb struct {
	Words []string `arg:"" help:"What follows spore, ending with the word being typed."`
}

func (v *completeVerb) Run() error {
	parser, err := kong.New(&globals{}, grammar(verbs)...)
	if err != nil {
		return err
	}
	last := len(v.Words) - 1
	for _, candidate := range candidates(parser.Model.Node, v.Words[:last], v.Words[last]) {
		if strings.HasPrefix(candidate, v.Words[last]) {
			fmt.Println(candidate)
		}
	}
	return nil
}

// candidates returns the completions for a word. It reads kong's grammar, so a new command or flag needs no work here.
func candidates(node *kong.Node, before []string, current string) (found []string) {
	var awaiting *kong.Value
	position := 0
	for _, word := range before {
		flags := slices.Concat(node.AllFlags(true)...)
		flag := slices.IndexFunc(flags, func(f *kong.Flag) bool { return word == "--"+f.Name || word == "-"+string(f.Short) })
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case word == "=": // bash splits --flag=value
		case awaiting != nil:
			awaiting = nil
		case flag >= 0 && !flags[flag].IsBool():
			awaiting = flags[flag].Value
		case child >= 0:
			node = node.Children[child]
		case word == "-" || !strings.HasPrefix(word, "-"):
			position++
		}
	}
	switch {
	case awaiting != nil:
		return completeValue(awaiting)
	case strings.HasPrefix(current, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			found = append(found, "--"+flag.Name)
		}
	case position < len(node.Positional):
		return completeValue(node.Positional[position])
	case position == 0:
		for _, child := range node.Children {
			if !child.Hidden {
				found = append(found, child.Name)
			}
		}
	}
	return found
}

// completeValue completes an argument or a flag's value, based on its name. One named "name" is a spore.
func completeValue(value *kong.Value) (found []string) {
	if value.Enum != "" {
		return value.EnumSlice()
	}
	host, err := spore.Open()
	if err != nil {
		return nil
	}
	switch value.Name {
	case "name", "spore", "like", "from":
		all, _ := workspace.List(host.Config.Home)
		for _, ws := range all {
			found = append(found, ws.Name)
		}
	case "mode":
		return []string{string(spore.ReadOnly), string(spore.AskFirst), string(spore.WriteMode)}
	case "service":
		return service.Names()
	case "key":
		return settings.Keys(host.Config)
	case "sporangium":
		return sporangium.Names(host.Config.Dir)
	case "provider":
		for _, provider := range settings.Providers(host.Config) {
			found = append(found, provider.Name)
		}
	}
	return found
}
