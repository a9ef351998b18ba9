-- +goose Up

-- Every call has a step. The condition keeps the index to the queries that name one: for a lookup by number, the planner
-- could take it for as good as the primary key, and then read all of the task's calls.
DROP INDEX calls_by_step;
CREATE INDEX calls_by_step ON calls (task_id, round, step, n) WHERE step IS NOT NULL;
