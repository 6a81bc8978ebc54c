package inspection

// FindSkills is the method of SkillsJob.
var FindSkills = Method[SkillSearch, []Skill]{"skills.find", "listing the skills", parseTime}

// SkillSearch says where to look, in order, and which real paths the agent may not read.
type SkillSearch struct {
	Places []SkillPlace
	Hidden []string
}

// SkillPlace is a directory of skills, Dir, in a tree that no link may lead out of.
type SkillPlace struct{ Tree, Dir string }

// Skill is what an agent is told before it reads the file.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Path        string `json:"path"`
	// Problem is why it cannot be offered.
	Problem string `json:"problem,omitempty"`
}
