package core

// The signal by which people decide in Temporal, and the activity that checks its proof.
const (
	SignalDecision = "decision"
	ActivityHear   = "HearSignals"

	// MaxSignal is the longest payload that is read. A proof is far shorter.
	MaxSignal = 1024
)

// Proof is the payload of a decision signal: a token, or else a pointer to a vote that the
// bundled Temporal Web has already recorded. Temporal does not say who sent it, so nothing in it is trusted.
type Proof struct {
	Token    string   `json:"token,omitempty"`
	Request  string   `json:"request,omitempty"`
	Voter    string   `json:"voter,omitempty"`
	Decision Decision `json:"decision,omitempty"`
}

// Signals are decision signals that a task's workflow has received.
type Signals struct {
	TaskID string `json:"task_id"`
	// Run and First, the place of the first payload among that run's, tell an activity that
	// runs again from a signal that was sent again.
	Run   string `json:"run"`
	First int    `json:"first"`
	// Payloads are empty where they were over MaxSignal.
	Payloads []string `json:"payloads"`
}
