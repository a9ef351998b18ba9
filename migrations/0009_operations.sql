-- +goose Up

-- What each running process last said of itself. It says so again each second, so none of it needs the disk.
CREATE UNLOGGED TABLE processes (
    id      text COLLATE "C" PRIMARY KEY,
    report  json        NOT NULL,
    seen_at timestamptz NOT NULL
);

-- The Idempotency-Keys of tasks that retention has removed, so that none makes a second task.
CREATE TABLE spent_keys (
    requester       text COLLATE "C" NOT NULL,
    idempotency_key text NOT NULL,
    task_id         text COLLATE "C" NOT NULL,
    PRIMARY KEY (requester, idempotency_key)
);

CREATE INDEX tasks_by_end ON tasks (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX conversations_by_age ON conversations (updated_at);
CREATE INDEX decision_tokens_by_request ON decision_tokens (request_id);
