-- +goose Up

-- The outbox: a row for each receiver of a notification, until it is delivered or given up on.
CREATE TABLE outbox (
    receiver   text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    body       json        NOT NULL,
    attempts   integer     NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A process that takes the row moves this on, so that no other sends it meanwhile.
    due_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (receiver, id)
);
CREATE INDEX outbox_due ON outbox (receiver, due_at);
CREATE INDEX outbox_by_age ON outbox (created_at);

-- How each receiver last answered. Its id is a digest, as its URL may be a secret.
CREATE TABLE receivers (
    id           text COLLATE "C" PRIMARY KEY,
    delivered_at timestamptz,
    failures     integer NOT NULL DEFAULT 0,
    last_error   text    NOT NULL DEFAULT '',
    quiet_until  timestamptz
);

-- What runs, when, and in whose name. Temporal's copy of a schedule only keeps the time.
CREATE TABLE schedules (
    id         text COLLATE "C" PRIMARY KEY,
    name       text        NOT NULL,
    owner      text COLLATE "C" NOT NULL REFERENCES users,
    key_id     text COLLATE "C" NOT NULL,
    namespace  text        NOT NULL,
    cron       text        NOT NULL,
    time_zone  text        NOT NULL,
    catch_up   interval    NOT NULL,
    skill      text        NOT NULL,
    plan       json,
    params     json,
    confirmed  boolean     NOT NULL,
    paused_by  text        NOT NULL DEFAULT '',
    deleted    boolean     NOT NULL DEFAULT false,
    -- The first time that no run accounts for yet.
    due_at     timestamptz,
    -- Temporal's copy is behind while these two differ.
    version    bigint      NOT NULL DEFAULT 1,
    mirrored   bigint      NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL,
    CHECK (due_at IS NULL OR paused_by = '' AND NOT deleted)
);
CREATE UNIQUE INDEX schedules_by_name ON schedules (owner, name) WHERE NOT deleted;
CREATE INDEX schedules_due ON schedules (due_at);
CREATE INDEX schedules_behind ON schedules (id) WHERE version <> mirrored;

-- Rows are written only under their schedule's row lock.
CREATE TABLE schedule_runs (
    schedule_id text COLLATE "C" NOT NULL REFERENCES schedules ON DELETE CASCADE,
    id          text COLLATE "C" NOT NULL,
    due         timestamptz NOT NULL,
    times       integer     NOT NULL,
    started_by  text        NOT NULL,
    -- The Idempotency-Key of the run's task.
    task_key    text        NOT NULL,
    status      text        NOT NULL,
    task_id     text        NOT NULL,
    cause       text        NOT NULL,
    reason      text        NOT NULL,
    PRIMARY KEY (schedule_id, id),
    UNIQUE (schedule_id, task_key)
);
CREATE INDEX schedule_runs_by_status ON schedule_runs (status, schedule_id, id);
