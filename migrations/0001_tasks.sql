-- +goose Up

-- What a namespace, with a slash added, begins with if it is at or below one of those in held.
CREATE FUNCTION prefixes(held text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT CASE own WHEN '*' THEN '' ELSE own || '/' END FROM unnest(held) own);

-- Whether one of the namespaces in held is at or above namespace. It has no subquery of its own,
-- so the planner inlines it, and works out the prefixes once where it knows held.
CREATE FUNCTION covers(held text[], namespace text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (namespace || '/') ^@ ANY (prefixes(held));

CREATE TABLE settings (
    name  text PRIMARY KEY,
    value text NOT NULL
);

CREATE TABLE users (
    id         text COLLATE "C" PRIMARY KEY,
    roles      text[]  NOT NULL,
    namespaces text[]  NOT NULL,
    disabled   boolean NOT NULL DEFAULT false
);
-- "Bob" must not pass for a second person beside "bob".
CREATE UNIQUE INDEX users_by_folded_id ON users (lower(id COLLATE "default"));
CREATE INDEX users_by_role ON users USING gin (roles);

CREATE TABLE keys (
    id         text COLLATE "C" PRIMARY KEY,
    user_id    text COLLATE "C" NOT NULL REFERENCES users,
    name       text        NOT NULL,
    hash       text        NOT NULL UNIQUE,
    scope      json        NOT NULL,
    revoked    boolean     NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX keys_by_name ON keys (user_id, name) WHERE NOT revoked;

-- Columns that hold outside text are json, not jsonb, which refuses \u0000 and respells numbers.
CREATE TABLE tasks (
    id              text COLLATE "C" PRIMARY KEY,
    requester       text COLLATE "C" NOT NULL,
    key_id          text COLLATE "C" NOT NULL,
    namespace       text        NOT NULL,
    roles           text[]      NOT NULL,
    rights          json        NOT NULL,
    route           text        NOT NULL,
    input           text        NOT NULL,
    skill           text        NOT NULL,
    confirmed       boolean     NOT NULL,
    dry_run         boolean     NOT NULL,
    idempotency_key text,
    body_digest     text        NOT NULL,
    status          text        NOT NULL,
    reason          text        NOT NULL DEFAULT '',
    output          text        NOT NULL DEFAULT '',
    error           json,
    usage           json        NOT NULL DEFAULT '{}',
    progress        json        NOT NULL,
    events          bigint      NOT NULL DEFAULT 0,
    wake_at         timestamptz,
    created_at      timestamptz NOT NULL,
    ended_at        timestamptz,
    CHECK ((ended_at IS NULL) = (status IN ('running', 'waiting', 'paused')))
);
CREATE UNIQUE INDEX tasks_by_idempotency_key ON tasks (requester, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX tasks_by_requester ON tasks (requester, id);
CREATE INDEX tasks_open ON tasks (status, id) WHERE ended_at IS NULL;
CREATE INDEX tasks_unsuccessful ON tasks (status, id) WHERE ended_at IS NOT NULL AND status <> 'succeeded';
CREATE INDEX tasks_by_namespace ON tasks (namespace COLLATE "C");
CREATE INDEX tasks_to_wake ON tasks (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE rounds (
    task_id text COLLATE "C" NOT NULL REFERENCES tasks,
    n       integer     NOT NULL,
    plan    json,
    params  json,
    turn    json,
    replies json,
    tokens  bigint      NOT NULL,
    at      timestamptz NOT NULL,
    PRIMARY KEY (task_id, n),
    -- A turn has a plan too if it calls a skill.
    CHECK ((n > 0 OR plan IS NOT NULL) AND (n > 0) = (turn IS NOT NULL))
);

CREATE TABLE steps (
    task_id    text COLLATE "C" NOT NULL,
    round      integer NOT NULL,
    frame      text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    tool       text    NOT NULL,
    error      text    NOT NULL,
    over       boolean NOT NULL,
    skipped    boolean NOT NULL,
    left_count integer NOT NULL,
    undo_order bigint,
    state      json    NOT NULL,
    value      json,
    left_out   json,
    PRIMARY KEY (task_id, round, frame, id)
);
CREATE INDEX steps_to_undo ON steps (task_id, round, undo_order) WHERE undo_order IS NOT NULL;

-- The ledger. Rows are written only under their task's row lock, which stands in for a foreign key.
CREATE TABLE calls (
    task_id     text COLLATE "C" NOT NULL,
    n           integer     NOT NULL,
    round       integer     NOT NULL,
    step        text COLLATE "C" NOT NULL,
    tool        text        NOT NULL,
    pin         text        NOT NULL,
    risk        text        NOT NULL,
    args        json        NOT NULL,
    digest      text        NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    once_key    text COLLATE "C",
    ties        json        NOT NULL,
    status      text        NOT NULL,
    note        text        NOT NULL,
    findings    json        NOT NULL DEFAULT '{}',
    requests    text[]      NOT NULL DEFAULT '{}',
    attempt     integer     NOT NULL DEFAULT 0,
    tries       integer     NOT NULL DEFAULT 0,
    in_doubt    boolean     NOT NULL DEFAULT false,
    deadline    timestamptz,
    retry_at    timestamptz,
    result      bytea,
    created_at  timestamptz NOT NULL,
    PRIMARY KEY (task_id, n),
    CHECK (retry_at IS NULL OR status IN ('ready', 'sending')),
    CHECK (status <> 'sending' OR deadline IS NOT NULL)
) WITH (fillfactor = 70);
CREATE INDEX calls_by_step ON calls (task_id, round, step, n);
CREATE INDEX calls_by_once_key ON calls (once_key) WHERE once_key IS NOT NULL;
CREATE INDEX calls_by_fingerprint ON calls (fingerprint, created_at) WHERE risk <> 'read';

CREATE TABLE requests (
    id         text COLLATE "C" PRIMARY KEY,
    task_id    text COLLATE "C" NOT NULL REFERENCES tasks,
    kind       text        NOT NULL,
    status     text        NOT NULL,
    requester  text COLLATE "C" NOT NULL,
    roles      text[]      NOT NULL,
    namespace  text        NOT NULL,
    quorum     integer     NOT NULL CHECK (quorum > 0),
    digest     text        NOT NULL,
    summary    text        NOT NULL,
    lines      json        NOT NULL,
    left_out   json        NOT NULL,
    terms      json        NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz
);
CREATE INDEX requests_by_task ON requests (task_id, id);
CREATE INDEX requests_to_approvers ON requests (task_id) INCLUDE (roles, namespace) WHERE roles <> '{}';
CREATE INDEX requests_open ON requests (id) WHERE status = 'open';

CREATE TABLE votes (
    request_id text COLLATE "C" NOT NULL REFERENCES requests,
    voter      text COLLATE "C" NOT NULL REFERENCES users,
    decision   text        NOT NULL,
    roles      text[]      NOT NULL,
    comment    text        NOT NULL,
    skip       text[]      NOT NULL,
    at         timestamptz NOT NULL,
    PRIMARY KEY (request_id, voter, decision)
);

CREATE TABLE events (
    task_id text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    type    text   NOT NULL,
    data    json   NOT NULL,
    PRIMARY KEY (task_id, seq)
);
