package boundary

// Red line 6, identity. Each call has one authenticated person or service behind it, who is
// named to the source and in the audit log. Nothing that a caller or a model asserts counts.

func checkIdentity(g *Gate, _ *Tool, _ judged, verdict *Verdict) {
	if why := g.Anonymous(); why != "" {
		verdict.deny(LineIdentity, "%s", why)
	}
}

// Anonymous says why nobody stands behind the task any more, or "" if its requester does.
func (g *Gate) Anonymous() string {
	task, user := &g.facts.Task, g.facts.Requester
	switch {
	case task.Requester == "" || task.KeyID == "" || user.ID != task.Requester:
		return "no authenticated user stands behind the task"
	case user.Disabled:
		return user.ID + " is disabled"
	case g.facts.KeyRevoked:
		return "the key that " + user.ID + " submitted the task with is revoked"
	}
	return ""
}
