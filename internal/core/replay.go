package core

// Names of the workflow that learns from finished tasks, and of its activity.
const (
	WorkflowLearn = "Learn"
	ActivityLearn = "LearnFromTasks"
)

// Replay is what a task records of a skill that its words matched, or that its model called.
type Replay struct {
	// Learned is true while the plan under way is that of a learned skill.
	Learned bool `json:"learned,omitempty"`
	// Answers is true if the model is to write the answer, and Writing once only that is left.
	Answers bool `json:"answers,omitempty"`
	Writing bool `json:"writing,omitempty"`
	// HandedOver is true once the model has taken over from the skill, and Broke if that was for a fault rather than a guard.
	HandedOver bool `json:"handed_over,omitempty"`
	Broke      bool `json:"broke,omitempty"`
	// Running is the skill that the model called in its latest turn, if it called one.
	Running string `json:"running,omitempty"`
	// Called is the skill that the model called in its first turn, to do the whole task.
	Called string `json:"called,omitempty"`
}

// Matched reports whether a task's words matched a skill's phrasing.
func (t Task) Matched() bool { return t.Route == RouteSkill && t.Input != "" }

// Exemplary reports whether a model brought a task to a good end from its request alone, with all of the requester's tools.
func (t Task) Exemplary() bool {
	p := t.Progress
	return t.Status == StatusSucceeded && (t.Route == RouteModel || p.Replay.HandedOver && !p.Replay.Broke) &&
		!t.DryRun && !p.Follows && !p.Heard && !p.Undone && p.Run == 0 && p.Secrets == nil && t.Rights.KeyTools == nil
}

// Misfired reports whether a task matched a learned skill, and a step of that failed.
func (t Task) Misfired() bool {
	replay := t.Progress.Replay
	return t.Matched() && (replay.Broke || replay.Learned && t.Error != nil && t.Error.Code == CodeStepFailed)
}
