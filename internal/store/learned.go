package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// keptVersions is how many of the versions that the harness has replaced stay on record.
const keptVersions = 20

// HoldAuthority makes the rest of a transaction one of Govern's.
func (tx *Tx) HoldAuthority() { tx.exec(`SELECT pg_advisory_xact_lock($1)`, authorityLock) }

// LiveLearned returns the learned skills at or below a namespace, in each version that is not retired.
func (r Reader) LiveLearned(ctx context.Context, namespace core.Namespace) ([]core.Listing, error) {
	return many(ctx, r, scanListing, `SELECT document, `+listingColumns+` FROM skills
		WHERE learned AND status <> 'retired' AND covers(ARRAY[$1], namespace) ORDER BY name, version`, namespace)
}

// ActiveLearned returns the name and version of each learned skill that runs in a namespace.
func (r Reader) ActiveLearned(ctx context.Context, namespace core.Namespace) ([]core.Skill, error) {
	return many(ctx, r, func(row pgx.CollectableRow) (s core.Skill, err error) { return s, row.Scan(&s.Name, &s.Version) },
		`SELECT name, version FROM skills WHERE learned AND status <> 'retired' AND status = 'active' AND namespace = $1`, namespace)
}

// VersionStatus is where one version of a skill stands.
type VersionStatus struct {
	Version int              `json:"version"`
	Status  core.SkillStatus `json:"status" enum:"shadow,draft,active,retired"`
	Reason  string           `json:"reason,omitempty"`
}

// SkillVersions lists a skill's versions, newest first.
func (r Reader) SkillVersions(ctx context.Context, name string) ([]VersionStatus, error) {
	return many(ctx, r, pgx.RowToStructByPos[VersionStatus], `SELECT version, status, reason FROM skills WHERE name = $1 ORDER BY version DESC`, name)
}

// MoveLearned gives a status to the versions of a skill that have one of from. by is the person who decided it,
// if one did. A suspended draft keeps the name of whoever suspended it.
func (tx *Tx) MoveLearned(name string, status core.SkillStatus, by, reason string, from ...core.SkillStatus) {
	tx.changeAuthority(`UPDATE skills SET status = $2, reason = $4,
			status_by = CASE WHEN $3 = '' AND status = 'draft' THEN status_by ELSE $3 END
		WHERE name = $1 AND status = ANY ($5)`,
		name, status, by, reason, column(from, func(s core.SkillStatus) string { return string(s) }))
}

// AddLearned stores a version of a learned skill. It replaces those that wait and, if it is active, the one that runs.
func (tx *Tx) AddLearned(l core.Listing) {
	replaced := []core.SkillStatus{core.SkillShadow, core.SkillDraft}
	if l.Status == core.SkillActive {
		replaced = append(replaced, core.SkillActive)
	}
	tx.MoveLearned(l.Name, core.SkillRetired, "", "replaced by "+l.Ref(), replaced...)
	tx.exec(`DELETE FROM skills WHERE name = $1 AND version <= $2 AND status = 'retired' AND published_by = $3`, l.Name, l.Version-keptVersions, core.System)
	tx.AddSkill(l)
}

// RetireLearned retires all versions of a learned skill, for a reason that the system has found.
func (tx *Tx) RetireLearned(l core.Listing, reason string) {
	tx.MoveLearned(l.Name, core.SkillRetired, "", reason, core.SkillShadow, core.SkillDraft, core.SkillActive)
	tx.Audit(Act{Actor: core.System, Action: "skill.status", Namespace: l.Namespace, Detail: Detail{"skill": l.Name, "status": core.SkillRetired, "reason": reason}})
}

const replaysOf = `split_part(t.skill, '@', 1) = $1 AND t.skill <> '' AND t.input <> ''`

// LatestReplays returns the last tasks to end of those whose words matched a skill.
func (r Reader) LatestReplays(ctx context.Context, name string, limit int) ([]core.Task, error) {
	return many(ctx, r, scanTask, `SELECT `+taskColumns+` FROM tasks t WHERE `+replaysOf+` AND t.ended_at IS NOT NULL ORDER BY t.id DESC LIMIT $2`, name, limit)
}

// Replays counts the tasks whose words matched a skill.
type Replays struct {
	Succeeded  int64 `json:"succeeded" doc:"Not counting those handed over."`
	HandedOver int64 `json:"handed_over"`
	Failed     int64 `json:"failed"`
	Wrong      int64 `json:"marked_wrong"`
	// Usage is what those that succeeded still asked of a model, to write their answers.
	Usage core.Usage `json:"usage"`
}

// Replays counts a skill's, over all its versions, by the UTC day on which they began.
func (r Reader) Replays(ctx context.Context, name string) (map[string]Replays, error) {
	days := map[string]Replays{}
	_, err := many(ctx, r, func(row pgx.CollectableRow) (day string, err error) {
		var c Replays
		err = row.Scan(&day, &c.Succeeded, &c.HandedOver, &c.Failed, &c.Wrong, &c.Usage.ModelCalls, &c.Usage.InputTokens, &c.Usage.OutputTokens)
		days[day] = c
		return day, err
	}, `SELECT to_char(day, 'YYYY-MM-DD'), sum(n * alone::int)::bigint, sum(n * handed::int)::bigint,
			sum(n * (status = 'failed' AND NOT handed)::int)::bigint, sum(n * wrong::int)::bigint,
			coalesce(sum(n * (usage::json->>'model_calls')::bigint) FILTER (WHERE alone), 0)::bigint,
			coalesce(sum(n * (usage::json->>'input_tokens')::bigint) FILTER (WHERE alone), 0)::bigint,
			coalesce(sum(n * (usage::json->>'output_tokens')::bigint) FILTER (WHERE alone), 0)::bigint
		FROM (
			-- Most replays are alike, so they are counted before any JSON is parsed.
			SELECT (created_at AT TIME ZONE 'UTC')::date AS day, status, usage::text,
				strpos(progress::text, 'handed_over') > 0 AND progress->'replay'->'handed_over' IS NOT NULL AS handed,
				id IN (SELECT task_id FROM wrong_replays WHERE skill = $1) AS wrong, count(*) AS n
			FROM tasks t WHERE `+replaysOf+` GROUP BY 1, 2, 3, 4, 5) alike, LATERAL (SELECT status = 'succeeded' AND NOT handed AS alone) a
		GROUP BY day`, name)
	return days, err
}

// MarkWrong records that a replay was wrong, and reports whether that is news.
func (tx *Tx) MarkWrong(ctx context.Context, taskID, skill string) (bool, error) {
	added, err := many(ctx, tx.Reader, pgx.RowTo[string], `INSERT INTO wrong_replays VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING task_id`, taskID, skill)
	return len(added) > 0, err
}
