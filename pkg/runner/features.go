package runner

// features are the steps that plan a run, in order. Each looks at the run's definition and
// sets what it needs in the plan; one that the definition does not ask for costs nothing.
// Check runs them too, so a step only reads and plans: the work belongs in onReady, where the record is open.
func features() []func(*run) error {
	return []func(*run) error{
		withSpens,
		withWorkspace,
		withSharedHome,
		withEnvironment,
		withToolchain,
		withLibraries,
		withModels,
		withPrompt,
		withGrants,
		withSchema,
		withDoor,
		withNetwork,
		withPlugins,
		withSources,
		withMCP,
		withSQL,
		withMemory,
		withSchedules,
		withJobs,
		withSpawn,
		withEnzymes,
		withSkills,
		withDiskFloor,
		withGuest,
		withChanges,
		withMode,
		withLibraryList,
		withAgent,
	}
}
