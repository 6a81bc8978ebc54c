package runner

import (
	"reflect"
	"testing"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/runner/plan"
)

func TestASendersPlanServesOnlyItsOwnRequest(t *testing.T) {
	for name, change := range map[string]func(*plan.Request){
		"nothing":    func(*plan.Request) {},
		"definition": func(sent *plan.Request) { sent.Definition.Body = "Older words." },
		"terms":      func(sent *plan.Request) { sent.Terms.Unsafe = true },
		"settings":   func(sent *plan.Request) { sent.Settings.FreeFloor++ },
	} {
		r := testRun(t)
		sent := r.planRequest()
		def, settings := *sent.Definition, *sent.Settings // a sender reads its own copies
		sent.Definition, sent.Settings = &def, &settings
		change(&sent)
		earlier := &checkedPlan{request: sent, plan: &plan.Plan{Def: &def}}
		err := r.makePlan(earlier) // a new plan would fail, as the model is made up
		if reused := r.plan == earlier.plan; reused != (name == "nothing") || reused != (err == nil) {
			t.Errorf("with %s changed, reused is %t and the error is %v", name, reused, err)
		}
	}
}

// A function that stayed in a sender's settings would make them differ from the runner's, and every turn be planned twice.
func TestASendersSettingsCanBeCompared(t *testing.T) {
	settings := &config.Config{}
	for _, field := range reflect.ValueOf(settings).Elem().Fields() {
		if field.Kind() == reflect.Func && field.CanSet() {
			field.Set(reflect.MakeFunc(field.Type(), nil))
		}
	}
	if !reflect.DeepEqual(settings.Data(), &config.Config{}) {
		t.Errorf("Data leaves %+v", settings.Data())
	}
}
