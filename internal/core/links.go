package core

// RequestLink is the console's page for a request. base is the service's public URL.
func RequestLink(base, id string) string { return base + "/requests/" + id }

// TaskLink is the console's page for a task.
func TaskLink(base, id string) string { return base + "/tasks/" + id }

// ScheduleLink is the console's page for a schedule.
func ScheduleLink(base, id string) string { return base + "/schedules/" + id }
