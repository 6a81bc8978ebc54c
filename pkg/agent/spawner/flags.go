package spawner

import "os"

// Flags are the flags of spore-spawn.
type Flags struct {
	Precursor string `required:"" placeholder:"NAME|FILE" help:"The sub-agent's definition. In a turn, give a name in precursors/. Outside a turn, give a file."`
	Prompt    string `placeholder:"FILE" help:"The file that holds the prompt. Outside a turn it is stdin, unless there is --attach."`
	Answer    string `placeholder:"FILE" help:"Write the answer there and print one JSON line. If the file exists and is up to date, nothing runs. - is stdout."`

	Dir    string `name:"ws" group:"In a turn:" placeholder:"DIR" help:"The sub-agent's directory, which --prompt and --answer are relative to."`
	Detach bool   `group:"In a turn:" help:"Return once the sub-agent has started. It runs until the turn ends, and writes its JSON line to spawn.json."`

	Model       string   `group:"Outside a turn:" placeholder:"PROVIDER/ID" help:"The model, in place of the default one."`
	Effort      string   `group:"Outside a turn:" placeholder:"LEVEL" help:"How hard the model reasons, from none to max."`
	Temperature string   `group:"Outside a turn:" placeholder:"N" help:"How freely the model samples, from 0 to 2."`
	Attach      []string `group:"Outside a turn:" sep:"none" placeholder:"FILE" help:"Send a file with the prompt."`
	Budget      string   `group:"Outside a turn:" and:"budget" placeholder:"NAME" help:"Share one hard limit with every spawn that gives this name."`
	Cost        string   `group:"Outside a turn:" and:"budget" placeholder:"DOLLARS" help:"The hard limit of that budget."`
}

// AfterApply treats an --answer that names stdout as if it had not been given.
func (f *Flags) AfterApply() error {
	if f.Answer == "-" || f.Answer == os.Stdout.Name() {
		f.Answer = ""
	}
	return nil
}
