-- +goose Up

-- The text of each policy that an audit event names.
CREATE TABLE policies (
    digest text PRIMARY KEY,
    text   text NOT NULL
);

CREATE TABLE audit (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at        timestamptz NOT NULL,
    actor     text COLLATE "C" NOT NULL,
    action    text COLLATE "C" NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    task_id   text COLLATE "C" NOT NULL,
    tool      text COLLATE "C" NOT NULL,
    policy    text        NOT NULL,
    detail    json        NOT NULL,
    -- Hashes of the values in detail's args, for search by argument.
    terms     bigint[]
);
CREATE INDEX audit_by_task ON audit (task_id, id);
