// Package inspect lists the requests that spore-inspect answers, and the files that each request may touch.
package inspect

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/mcpfile"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/helper"
	"github.com/spore/spore/pkg/inspect/memory"
	"github.com/spore/spore/pkg/inspect/picture"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/query"
	"github.com/spore/spore/pkg/inspect/shell"
	"github.com/spore/spore/pkg/inspect/skill"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/sandbox"
)

// Jobs are the jobs that spore-inspect can be started for.
var Jobs = []inspection.Job{
	inspection.ParseJob, inspection.QueryJob, inspection.SkillsJob, inspection.MemoryJob, inspection.GitJob, inspection.ProjectJob,
	inspection.ImageJob,
}

// Methods returns the table for one process.
func Methods(runner inspection.Starter) []helper.Entry {
	rows, notes, lent := new(query.Session), memory.NewSession(runner), changes.NewSession(runner)
	return []helper.Entry{
		helper.Method(inspection.ParsePrecursor, nil, asJSON(definition.ParsePrecursor)),
		helper.Method(inspection.ParseSpens, nil, asJSON(spens.Parse)),
		helper.Method(inspection.ParseMCP, nil, asJSON(mcpfile.Parse)),
		helper.Method(inspection.ParseEnvFile, nil, asJSON(config.ParseEnvironment)),
		helper.Method(inspection.SplitLine, nil, shell.Split),

		helper.Method(inspection.FitImage, nil, picture.Fit),

		helper.Method(inspection.PrintRows, rows.Open, rows.Print),

		helper.Method(inspection.FindSkills, skillTrees, findSkills),

		helper.Method(inspection.OpenMemory, notes.Open, nothing),
		helper.Method(inspection.UpdateMemory, nil, notes.Update),
		helper.Method(inspection.SearchMemory, nil, notes.Search),
		helper.Method(inspection.CloseMemory, nil, notes.Close),

		helper.Method(inspection.FindGitDirs, project.GitDirsNeeds, project.FindGitDirs),

		helper.Method(inspection.SurveyProject, changes.SurveyNeeds, lent.Survey),
		helper.Method(inspection.FindNewSecrets, nil, lent.NewSecrets),
		helper.Method(inspection.ReadInstructions, nil, lent.Instructions),
		helper.Method(inspection.KeepChanges, nil, lent.Keep),
		helper.Method(inspection.FoldJournal, nil, lent.Fold),
		helper.Method(inspection.SumChanges, nil, lent.Sum),
		helper.Method(inspection.SalvageJournal, changes.SalvageNeeds, lent.Salvage),
		helper.Method(inspection.RejectChanges, changes.RejectNeeds, changes.ServeReject),
		helper.Method(inspection.SweepStore, changes.SweepNeeds, changes.ServeSweep),
	}
}

func nothing[P any](context.Context, P) (none inspection.None, _ error) { return none, nil }

func asJSON[T any](parse func(name string, text []byte) (T, error)) func(context.Context, inspection.Text) ([]byte, error) {
	return func(_ context.Context, text inspection.Text) ([]byte, error) {
		parsed, err := parse(text.Name, text.Content)
		if err != nil {
			return nil, err
		}
		return json.Marshal(parsed)
	}
}

func skillTrees(search inspection.SkillSearch) (kept rights.Kept, _ error) {
	for _, place := range search.Places {
		kept.Read = append(kept.Read, place.Tree)
	}
	return kept, nil
}

func findSkills(_ context.Context, search inspection.SkillSearch) ([]inspection.Skill, error) {
	return skill.Find(search.Places, func(path string) bool {
		return slices.ContainsFunc(search.Hidden, func(hidden string) bool { return sandbox.Within(path, hidden) })
	}), nil
}
