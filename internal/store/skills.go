package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const listingColumns = `status, learned, namespace, published_by, published_at, status_by, reason`

func scanListing(row pgx.CollectableRow) (l core.Listing, err error) {
	l.Installs = []core.Install{}
	err = row.Scan(&l.Skill, &l.Status, &l.Learned, &l.Namespace, &l.PublishedBy, &l.PublishedAt, &l.StatusBy, &l.Reason)
	return l, err
}

// Skill returns a version of a skill, or with version 0 the latest, or ErrMissing.
func (r Reader) Skill(ctx context.Context, name string, version int) (core.Listing, error) {
	return one(ctx, r, scanListing, `SELECT document, `+listingColumns+` FROM skills
		WHERE name = $1 AND $2 IN (0, version) ORDER BY version DESC LIMIT 1`, name, version)
}

// Skills returns the latest version of each skill above or below one of namespaces, with only the head of its document.
func (r Reader) Skills(ctx context.Context, namespaces []core.Namespace) ([]core.Listing, error) {
	return many(ctx, r, scanListing, `SELECT DISTINCT ON (name)
			json_build_object('name', name, 'version', version, 'description', description, 'tools', tools), `+listingColumns+`
		FROM skills WHERE covers($1, namespace) OR EXISTS (SELECT FROM unnest($1::text[]) own WHERE covers(ARRAY[namespace], own))
		ORDER BY name DESC, version DESC`, namespaces)
}

// AddSkill stores a new version. It grants nothing until it is installed.
func (tx *Tx) AddSkill(l core.Listing) {
	tx.exec(`INSERT INTO skills (name, version, description, instructions, tools, document, `+listingColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		l.Name, l.Version, l.Description, l.Instructions, append([]string{}, l.Tools...), tx.json(l.Skill),
		l.Status, l.Learned, l.Namespace, l.PublishedBy, l.PublishedAt, l.StatusBy, l.Reason)
}

// SetSkillStatus moves a version, or with version 0 all of them, along in its life.
func (tx *Tx) SetSkillStatus(skill core.Skill, status core.SkillStatus, by string) {
	tx.changeAuthority(`UPDATE skills SET status = $3, status_by = $4, reason = 'decided by ' || $4 WHERE name = $1 AND $2 IN (0, version)`,
		skill.Name, skill.Version, status, by)
}

// PutInstall installs a version, in place of any other for that role and namespace.
func (tx *Tx) PutInstall(install core.Install) {
	tx.changeAuthority(`INSERT INTO installs (skill, role, namespace, version) VALUES ($1, $2, $3, $4)
		ON CONFLICT (skill, role, namespace) DO UPDATE SET version = $4`, install.Skill, install.Role, install.Namespace, install.Version)
}

// RemoveInstall uninstalls whichever version a role has in a namespace, and reports whether there was one.
func (tx *Tx) RemoveInstall(ctx context.Context, install core.Install) (bool, error) {
	const which = `installs WHERE skill = $1 AND role = $2 AND namespace = $3`
	found, err := one(ctx, tx.Reader, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM `+which+`)`, install.Skill, install.Role, install.Namespace)
	tx.changeAuthority(`DELETE FROM `+which, install.Skill, install.Role, install.Namespace)
	return found, err
}
