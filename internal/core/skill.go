package core

import (
	"encoding/json"
	"strconv"
	"time"
)

// Skill is one version of a skill's document. Once published, it never changes.
type Skill struct {
	Name         string   `json:"name"`
	Version      int      `json:"version,omitempty"`
	Description  string   `json:"description"`
	Instructions string   `json:"instructions,omitempty" doc:"Given to the model in the tasks of those for whom the skill is installed."`
	Tools        []string `json:"tools,omitempty" doc:"What installing it grants: SOURCE.TOOL, where TOOL may be a glob."`
	// Params keeps its author's order, which forms and help follow.
	Params    json.RawMessage `json:"params,omitempty" doc:"A JSON Schema for each parameter. One with no default is required."`
	Phrasings []string        `json:"phrasings,omitempty"`
	Plan      json.RawMessage `json:"plan,omitempty"`
	// ModelAnswers applies when the skill is matched by a phrasing.
	ModelAnswers bool `json:"model_answers,omitempty" doc:"One model call writes the answer from the results. While no model answers, the results are shown."`
}

// Ref is NAME@VERSION.
func (s Skill) Ref() string { return s.Name + "@" + strconv.Itoa(s.Version) }

// SkillStatus is where a skill stands in its life.
type SkillStatus string

// Skill statuses. Only an active skill runs or grants anything.
const (
	SkillShadow  SkillStatus = "shadow"
	SkillDraft   SkillStatus = "draft"
	SkillActive  SkillStatus = "active"
	SkillRetired SkillStatus = "retired"
)

// Listing is a version of a skill in the market.
type Listing struct {
	Skill
	Status      SkillStatus `json:"status" enum:"shadow,draft,active,retired"`
	Reason      string      `json:"reason,omitempty" doc:"Why a learned skill has that status."`
	StatusBy    string      `json:"-"`
	Learned     bool        `json:"learned"`
	Namespace   Namespace   `json:"namespace" doc:"It can be installed here and below."`
	PublishedBy string      `json:"published_by"`
	PublishedAt time.Time   `json:"published_at"`
	Installs    []Install   `json:"installs" doc:"Of any version: those that apply to you, and those that you administer."`
}
