package llm

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/price"
)

// leastBudget is the smallest thinking budget that Anthropic takes.
const leastBudget = 1024

// budgets translate effort levels for a Claude model that takes its reasoning effort as a number of tokens.
var budgets = map[price.Effort]int64{"minimal": leastBudget, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 32768, "max": 49152}

// controls are the members of a request that say how a model reasons, samples and shapes its answer.
type controls struct {
	dialect
	route protocol.Route
	// members is a JSON object.
	members string
	// omitted is what the user asked for and does not get.
	omitted []protocol.Omission
}

// newControls translates the route's effort and temperature into the members that its model accepts.
func newControls(route protocol.Route, d dialect, maxOutput int64) *controls {
	c := &controls{dialect: d, route: route, members: "{}"}
	effort := c.setEffort(maxOutput)
	if route.Temperature != nil {
		c.setTemperature(*route.Temperature, effort)
	}
	return c
}

func (c *controls) set(path, raw string) { c.members = withRaw(c.members, path, raw) }

func (c *controls) omit(what, why string, args ...any) {
	c.omitted = append(c.omitted, protocol.Omission{What: what, Why: c.route.Model + " " + fmt.Sprintf(why, args...)})
}

// setEffort adds the members for the route's effort. It returns the level that the request asks for, if any.
func (c *controls) setEffort(maxOutput int64) price.Effort {
	asked, model := c.route.Effort, c.route.Price
	what := "effort: " + string(asked) + " is not used"
	switch {
	case asked == "", asked == price.NoEffort && model.Efforts == string(price.NoEffort):
		return ""
	case model.Efforts == string(price.NoEffort):
		c.omit(what, "does not reason")
		return ""
	case !c.sends(effortParams...) || !c.sends("reasoning", "thinking"):
		c.omit(what, "has refused it")
		return ""
	}
	effort := model.Nearest(asked)
	if effort != asked {
		c.omit(what, "has no such level, so %s is used", effort)
	}
	level, on := strconv.Quote(string(effort)), effort != price.NoEffort
	switch messages := c.route.API == protocol.Messages; {
	case messages && !on:
		c.set("thinking.type", `"disabled"`)
	case messages && model.Reasons() && !model.Adaptive:
		budget := min(budgets[effort], maxOutput*3/4)
		if budget < leastBudget {
			c.omit(what, "has no room to reason within a reply of %d tokens", maxOutput)
			return ""
		}
		c.set("thinking", fmt.Sprintf(`{"type":"enabled","budget_tokens":%d}`, budget))
	case messages:
		c.set("thinking.type", `"adaptive"`)
		c.set("output_config.effort", level)
	case c.route.API == protocol.Responses, c.EffortObject:
		c.set("reasoning.effort", level)
	case c.ThinkingSwitch && !on:
		c.set("thinking.type", `"disabled"`)
	case c.ThinkingSwitch:
		c.set("thinking.type", `"enabled"`)
		fallthrough
	default:
		c.set("reasoning_effort", level)
	}
	return effort
}

func (c *controls) setTemperature(temperature float64, effort price.Effort) {
	what, model := fmt.Sprintf("temperature: %g is not used", temperature), c.route.Price
	claude, reasons := c.route.API == protocol.Messages || c.cacheControl, effort != "" && effort != price.NoEffort
	switch {
	case model.FixedTemperature, model.AlwaysThinks, c.route.Login != "":
		c.omit(what, "takes no temperature")
	case !c.sends("temperature"):
		c.omit(what, "has refused it")
	case claude && reasons, c.ReasonsUnsampled && model.Reasons() && effort != price.NoEffort:
		c.omit(what, "takes a temperature only with effort: none")
	case claude && temperature > 1:
		c.omit(what, "takes a temperature of at most 1, so 1 is used")
		c.set("temperature", "1")
	default:
		c.set("temperature", strconv.FormatFloat(temperature, 'f', -1, 64))
	}
}

// askForSummaries asks a model whose reasoning is hidden to send summaries of it.
func (c *controls) askForSummaries() {
	switch thinking := gjson.Get(c.members, "thinking.type").Str; {
	// Google takes this only from a model that is reasoning, and not beside reasoning_effort.
	case c.IncludeThoughts && c.route.Effort == "" && c.route.Price.Nearest(price.NoEffort) != price.NoEffort && c.sends("include_thoughts"):
		c.set("extra_body.google.thinking_config.include_thoughts", "true")
	case !c.Summaries, c.route.Price.Efforts == string(price.NoEffort):
	case c.route.API == protocol.Responses && c.sends("reasoning", "summary"):
		c.set("reasoning.summary", `"auto"`)
	// For any other Claude, this would also turn reasoning on.
	case c.route.API == protocol.Messages && c.sends("thinking", "display") && (thinking == "adaptive" || thinking == "" && c.route.Price.AlwaysThinks):
		c.set("thinking", `{"type":"adaptive","display":"summarized"}`)
	}
}

// over returns the members of another program's request, with the controls added or in place of the program's own.
func (c *controls) over(members []member) []member {
	members = slices.Clone(members)
	drop := func(names ...string) {
		members = slices.DeleteFunc(members, func(m member) bool { return slices.Contains(names, m.name) })
	}
	switch gjson.Get(c.members, "thinking.type").Str {
	case "adaptive", "enabled":
		drop("temperature", "top_k")
	case "disabled":
		drop("reasoning_effort", "context_management") // context_management would try to clear thinking, and there is none
	}
	for name, value := range gjson.Parse(c.members).ForEach {
		at := slices.IndexFunc(members, func(m member) bool { return m.name == name.Str })
		if at >= 0 && name.Str != "thinking" && value.IsObject() && members[at].value.IsObject() {
			value.Raw = withRaw(members[at].value.Raw, "effort", value.Get("effort").Raw)
		}
		drop(name.Str)
		// The negative Index keeps every edit of the request's text outside this member.
		members = append(members, member{name.Str, gjson.Result{Raw: value.Raw, Index: -len(value.Raw)}})
	}
	return members
}
