package harness

import (
	"encoding/json"
	"time"

	"countersign/internal/core"
)

// Example is a task that a model brought to a good end, with nothing rejected, skipped or revised.
type Example struct {
	TaskID  string
	Request string
	User    string
	// Granted are globs over the tools that the user held.
	Granted []string
	At      time.Time
	Calls   []Call
	Plans   Plans
	Answer  string
	Usage   core.Usage
	// ModelTime is how long the task waited for the model.
	ModelTime time.Duration

	// HandedOver is true if a skill began the task. Its plan is then Plans[0].
	HandedOver bool
	// Skill names the skill that the model called to do the whole task, with Params.
	Skill  string
	Params map[string]any
}

// Plans are those that the model proposed, by their round.
type Plans = map[int]json.RawMessage

// Call is a tool call that got an answer. Its values are those of core.Decode.
type Call struct {
	// Round is the model's turn. Calls of one turn did not wait for each other, unless Step is one of a plan.
	Round  int
	Step   string
	Tool   string
	Pin    string
	Write  bool
	Args   map[string]any
	Result any
	Failed bool
}

// Change is a new stage or a new document for a learned skill. A retired one has only its name.
type Change struct {
	Skill  core.Skill
	Status core.SkillStatus
	Writes bool
	Why    string
}

// SkillEvidence is what stands behind a learned skill.
type SkillEvidence struct {
	Examples int `json:"examples"`
	// Predicted counts those whose calls the skill foresaw while a model still made them.
	Predicted      int      `json:"predicted" doc:"Examples that the skill matched while a model still made the calls, and that bore it out."`
	Mispredictions int      `json:"mispredictions"`
	Tasks          []string `json:"tasks" doc:"The latest examples."`
	// Usage and ModelTime add up the Measured examples, which a model did from start to end.
	Measured  int           `json:"measured" doc:"The examples that a model did from start to end, which usage and model_time add up."`
	Usage     core.Usage    `json:"usage"`
	ModelTime time.Duration `json:"model_time" doc:"In nanoseconds."`
}

const keptTasks = 10

func (e *SkillEvidence) add(example *Example) {
	e.Examples++
	e.Tasks = append(e.Tasks[max(len(e.Tasks)-keptTasks+1, 0):], example.TaskID)
	if !example.HandedOver && example.Skill == "" {
		e.Measured++
		e.ModelTime += example.ModelTime
		e.Usage.Add(example.Usage)
	}
}
