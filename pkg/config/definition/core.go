package definition

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// OnWrap says what happens to an answer that a sub-agent gives at a soft limit.
type OnWrap string

// The values of OnWrap.
const (
	Keep    OnWrap = "keep"
	Discard OnWrap = "discard"
)

func (d *Definition) coreFields() []field {
	text := frontmatter.Text
	cellTools := slices.DeleteFunc(slices.Clone(toolspec.Names), func(tool string) bool { return tool == toolspec.Ask || tool == toolspec.Quiet })
	return []field{
		{key: "name", example: "reports", in: inBoth, required: inBoth, set: frontmatter.One(&d.Name, text)},
		{key: "description", example: "what it is for", in: inBoth, mayBeEmpty: true, set: frontmatter.One(&d.Description, text)},
		{key: "model", example: "anthropic/claude-sonnet-5-5", in: inSpore, required: inSpore, set: frontmatter.One(&d.Model, modelName)},
		{key: "model", example: "low", in: inPrecursor, set: frontmatter.One(&d.Model, alias)},
		{key: "models", example: "[anthropic/claude-haiku-5-5]", in: inSpore, set: frontmatter.Each(&d.Models, modelName)},
		{key: "fallback", example: "[openai/gpt-6.1-sol]", in: inSpore, set: frontmatter.Each(&d.Fallback, modelName)},
		{key: "effort", example: "high", in: inBoth, set: frontmatter.One(&d.Effort, ParseEffort)},
		{key: "temperature", example: "0.2", in: inBoth, set: frontmatter.One(&d.Temperature, ParseTemperature)},
		{key: "tools", example: "[read, write, exec]", in: inSpore, set: frontmatter.Each(&d.Tools, frontmatter.OneOf[string](toolspec.Names...))},
		{key: "tools", example: "[read]", in: inPrecursor, set: frontmatter.Each(&d.Tools, frontmatter.OneOf[string](cellTools...))},
		{key: "schema", example: "answer.schema.json", in: inBoth, set: frontmatter.One(&d.Schema, text)},
		{key: "env", example: "[LANG, TZ]", in: inSpore, set: frontmatter.Each(&d.Env, variable)},
		{key: "on-wrap", example: "keep", in: inPrecursor, required: inPrecursor, set: frontmatter.One(&d.OnWrap, frontmatter.OneOf[OnWrap]("keep", "discard"))},
	}
}

// AllModels is every model that the definition names, its own first.
func (d *Definition) AllModels() []string {
	var all []string
	seen := map[string]bool{"": true}
	for _, model := range slices.Concat([]string{d.Model}, d.Models, d.Fallback) {
		if !seen[model] {
			seen[model], all = true, append(all, model)
		}
	}
	return all
}

// SplitModel takes provider/id apart. The id may have slashes of its own, and a script's may have spaces.
func SplitModel(model string) (provider, id string, err error) {
	provider, id, _ = strings.Cut(model, "/")
	if provider == "" || id == "" || strings.ContainsFunc(model, unicode.IsControl) ||
		provider != "script" && strings.ContainsFunc(model, unicode.IsSpace) {
		return "", "", fault.New(fault.Usage, "%.80q is not a model", model).Hint("write provider/id, such as anthropic/claude-sonnet-5-5")
	}
	return provider, id, nil
}

// Default is the effort or the temperature that is left to the provider.
const Default = "default"

// ParseEffort gives the empty Effort for Default.
func ParseEffort(text string) (price.Effort, error) {
	if strings.EqualFold(text, "off") { // as many other programs call it
		return price.NoEffort, nil
	}
	effort, err := frontmatter.OneOf[price.Effort](append([]string{Default}, price.Efforts...)...)(strings.ToLower(text))
	if effort == Default {
		effort = ""
	}
	return effort, err
}

// ParseTemperature gives nil for Default.
func ParseTemperature(text string) (*float64, error) {
	if strings.EqualFold(text, Default) {
		return nil, nil //nolint:nilnil // none is a value here
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && 0 <= number && number <= 2 {
		return &number, nil
	}
	return nil, fmt.Errorf("%.40q is not a number from 0 to 2, such as 0.2", text)
}

func modelName(model string) (string, error) {
	_, _, err := SplitModel(model)
	return model, err
}

func alias(name string) (string, error) {
	if strings.Contains(name, "/") {
		return "", fault.New(fault.BadPrecursor, "a precursor cannot name a model such as %q", name).
			Hint("for a batch, remove this line and give --model; for a spore's sub-agent, write an alias from the spore's cell-models")
	}
	return name, nil
}

func variable(name string) (string, error) {
	if !textfile.IsVariable(name) {
		// What follows an = may be a secret.
		shown, _, _ := strings.Cut(name, "=")
		return "", fmt.Errorf("it lists only the names of variables, and the item at %.40q is not one", shown)
	}
	if name == "PATH" || name == "HOME" || strings.HasPrefix(name, "SPORE_") {
		return "", fault.New(fault.BadDefinition, "spore sets %s itself", name).Hint("remove it from the list")
	}
	return name, nil
}
