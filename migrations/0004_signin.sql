-- +goose Up

-- A pass stands in for a key: a browser's session, or a one-time sign-in link.
CREATE TABLE passes (
    hash       text PRIMARY KEY,
    kind       text        NOT NULL CHECK (kind IN ('session', 'link')),
    -- The key's hash, not its id, so that rotating the key ends the pass.
    key_hash   text        NOT NULL,
    user_id    text COLLATE "C" NOT NULL REFERENCES users,
    expires_at timestamptz NOT NULL
);
CREATE INDEX passes_by_user ON passes (user_id, expires_at);

-- Who a user is at an OIDC provider. A local user has no row, and never gains one.
CREATE TABLE identities (
    issuer  text NOT NULL,
    subject text NOT NULL,
    user_id text COLLATE "C" NOT NULL UNIQUE REFERENCES users,
    PRIMARY KEY (issuer, subject)
);

-- A token carries one person's ballot on one request through Temporal.
CREATE TABLE decision_tokens (
    hash       text PRIMARY KEY,
    request_id text COLLATE "C" NOT NULL REFERENCES requests,
    voter      text COLLATE "C" NOT NULL REFERENCES users,
    key_hash   text        NOT NULL,
    ballot     json        NOT NULL,
    expires_at timestamptz NOT NULL,
    -- The first signal that carried it.
    used_by    text
);
CREATE UNIQUE INDEX decision_tokens_unused ON decision_tokens (request_id, voter) WHERE used_by IS NULL;

-- Seals the page tokens that Temporal Web hands out.
INSERT INTO settings (name, value) VALUES ('page_token_key', gen_random_uuid()::text);
