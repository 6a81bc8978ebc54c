package inspection

import (
	"path/filepath"

	"github.com/spore/spore/pkg/protocol/change"
)

// FindGitDirs is the method of GitJob. It maps each working tree to its git directories.
var FindGitDirs = Method[[]string, map[string]GitDirs]{"git.dirs", "finding git's directories", parseTime}

// GitDirs are a working tree's own git directory, and the one that it shares with others.
// Both are empty if its .git file names a directory that does not point back.
type GitDirs struct{ Own, Common string }

// The methods of ProjectJob that serve one run. SurveyProject comes first.
var (
	SurveyProject = Method[Project, Survey]{"project.survey", "searching the project", searchTime}
	// FindNewSecrets gives the values that have appeared since the last request.
	FindNewSecrets = Method[Shown, []string]{"project.secrets", "looking for new secrets", searchTime}
	// ReadInstructions takes a directory within Project.Here.
	ReadInstructions = Method[string, Instructions]{"project.instructions", "reading the project's instructions", parseTime}
	// KeepChanges starts saving files for undo. It comes with the socket on which the sandbox's supervisor sends its requests.
	KeepChanges = Method[Keeping, None]{"project.keep", "recording changes", parseTime}
	FoldJournal = Method[Folding, None]{"project.fold", "recording changes", searchTime}
	// SumChanges gives the JSON of an event.Changes, for all that FoldJournal has read.
	SumChanges = Method[None, []byte]{"project.sum", "summarising the changes", searchTime}
)

// RecordFound carries back what a journal says, in parts, since only the runner writes the record.
var RecordFound = Method[change.Found, None]{Name: "found"}

// The methods of ProjectJob that each take a helper of their own.
var (
	SalvageJournal = Method[Salvaging, None]{"project.salvage", "recording a dead runner's changes", searchTime}
	RejectChanges  = Method[Writable, None]{"project.reject", "undoing the changes", searchTime}
	SweepStore     = Method[Kept, None]{"project.sweep", "deleting old saved copies", searchTime}
)

// Workspace names a spore's directory.
type Workspace struct{ Name, Dir, Home string }

// Project is the host directories of a run.
type Project struct {
	Workspace Workspace
	StateDir  string
	Dirs      []Dir
	// Mounted is true if the sandbox enforces the Survey with mounts.
	Mounted bool
	// Here is the root whose instructions are wanted, if any.
	Here string
	// Watch says that FindNewSecrets will follow.
	Watch bool
}

// Shown is a command that may have printed an earlier version of a hidden file.
type Shown struct{ Command, Output string }

// Dir is a directory that is lent, by a path with no links in it.
type Dir struct {
	Root     string
	Writable bool
	// Hide holds patterns in the syntax of .gitignore.
	Hide []string
}

// InstructionFiles are the files in which a directory can give instructions to agents. The first that exists is used.
var InstructionFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

// MaxInstructions bounds the text of one directory's Instructions.
const MaxInstructions = 32 << 10

// Instructions are a directory's instruction file, and then the files that it imports. Paths are relative to the project's root.
type Instructions struct {
	Files   []InstructionFile
	LeftOut []LeftOut
}

// InstructionFile is the text of one file, or its start if Cut is set.
type InstructionFile struct {
	Path, Text string
	Cut        bool
}

// LeftOut is a file that the model does not get, or gets only in part.
type LeftOut struct{ Path, Why string }

// Survey is the result of searching a project: what a sandbox must hide and protect there. Its paths are absolute.
type Survey struct {
	Hide []string
	// Secrets are the values that were found, in hidden files and in others.
	Secrets []string
	// Named and Ways become the fields of the same names in runlater.Rules.
	Named, Ways []string
	// StandIns maps a file to the text that is seen in its place.
	StandIns map[string]string
	// Worktrees maps a git directory to the linked worktree that it claims. FindGitDirs tells whether that is true.
	Worktrees map[string]string
	Git       Git
	// Marks are the names of the files in Project.Here that show which tools the project uses. Environments are its virtual
	// environments.
	Marks, Environments []string
	// HasSockets says that a Unix socket lies in one of the directories.
	HasSockets bool
	// Instructions are those in the project's root.
	Instructions Instructions
}

// Git is what git needs in a sandbox.
type Git struct {
	// Files maps the name of each file that GitEnv points to, to its text.
	Files map[string]string
	// Hooks are the directories, and Programs the filters and drivers, that the user's settings name.
	Hooks, Programs []string
	// Sources are the files that hold those settings.
	Sources []string
	// Signs says that those settings, or a lent repository's, sign commits or tags.
	Signs bool
}

// The names of the files that git is pointed at. GitOverrides outranks a repository's own settings.
const (
	GitConfig    = "gitconfig"
	GitOverrides = "gitconfig.last"
)

// GitEnv points git at the files in a directory.
func GitEnv(dir string) []string {
	return []string{
		"GIT_CONFIG_SYSTEM=" + filepath.Join(dir, GitConfig), "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=include.path", "GIT_CONFIG_VALUE_0=" + filepath.Join(dir, GitOverrides),
	}
}

// Limits say how much one run may save, for undo, of the files that it overwrites or deletes.
type Limits struct {
	Budget int64
	// AllowUnkept lets a change go ahead even if the old content cannot be saved.
	AllowUnkept bool
}

// Keeping names a journal in the project's workspace.
type Keeping struct {
	Journal string
	Limits  Limits
}

// Folding asks for the changes in that journal, up to an offset. Refused files go to the quarantine directory Pen.
type Folding struct {
	UpTo int64
	Pen  string
}

// Salvaging asks for the changes in the rest of a dead runner's journal. Folded is the offset up to which they are already on
// record.
type Salvaging struct {
	Writable
	Journal string
	Folded  int64
	Pen     string
}

// Writable is some directories that a spore may write.
type Writable struct {
	Workspace Workspace
	StateDir  string
	Roots     []string
}

// Kept says which saved copies a spore's store no longer needs.
type Kept struct {
	Workspace Workspace
	// Needed, if set, names all the copies that the record still refers to. Expired names those that the record has just given up.
	Needed  map[string]bool
	Expired []string
}
