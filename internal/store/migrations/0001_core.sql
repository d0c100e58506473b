-- A record is the JSON in its doc column. The other columns repeat what queries need.
-- Times are Unix milliseconds. An ending column holds the last six characters of the id.

-- A row for each migration that has been applied.
CREATE TABLE formats (
    format INTEGER PRIMARY KEY
);

CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE events (
    seq     INTEGER PRIMARY KEY,
    type    TEXT NOT NULL,
    at      INTEGER NOT NULL,
    subject TEXT NOT NULL,
    data    TEXT NOT NULL
);

CREATE TABLE audit (
    seq     INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    caller  TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL,
    outcome TEXT NOT NULL,
    count   INTEGER NOT NULL
);

CREATE TABLE agents (
    id     TEXT PRIMARY KEY,
    ending TEXT NOT NULL,
    name   TEXT NOT NULL,
    type   TEXT NOT NULL,
    run_id TEXT NOT NULL,
    live   INTEGER NOT NULL,
    doc    TEXT NOT NULL
);
CREATE INDEX agents_ending ON agents (ending);
CREATE INDEX agents_name ON agents (name, live);
CREATE INDEX agents_roster ON agents (live, run_id, id);

CREATE TABLE tasks (
    id              TEXT PRIMARY KEY,
    ending          TEXT NOT NULL,
    status          TEXT NOT NULL,
    type            TEXT NOT NULL,
    lane            TEXT, -- set while the task is queued
    priority        INTEGER NOT NULL,
    agent_id        TEXT,
    run_id          TEXT,
    parent_id       TEXT,
    ready_at        INTEGER NOT NULL,
    merge_at        INTEGER, -- set while its work waits to be merged
    attention       INTEGER NOT NULL, -- a tasks.Need
    idempotency_key TEXT,
    doc             TEXT NOT NULL
);
CREATE UNIQUE INDEX tasks_key ON tasks (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX tasks_ending ON tasks (ending);
CREATE INDEX tasks_status ON tasks (status, id);
CREATE INDEX tasks_type ON tasks (type, id);
CREATE INDEX tasks_agent ON tasks (agent_id, id) WHERE agent_id IS NOT NULL;
CREATE INDEX tasks_run ON tasks (run_id, status) WHERE run_id IS NOT NULL;
CREATE INDEX tasks_queue ON tasks (lane, priority DESC, id) WHERE lane IS NOT NULL;
CREATE INDEX tasks_parent ON tasks (parent_id, status) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_merges ON tasks (merge_at) WHERE merge_at IS NOT NULL;
CREATE INDEX tasks_timers ON tasks (ready_at) WHERE ready_at > 0;
CREATE INDEX tasks_attention ON tasks (attention, id) WHERE attention > 0;

CREATE TABLE dependencies (
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    needs_id TEXT NOT NULL REFERENCES tasks (id),
    met      INTEGER NOT NULL,
    has_work INTEGER NOT NULL, -- the task that is needed has commits to start from
    PRIMARY KEY (needs_id, task_id)
) WITHOUT ROWID;
CREATE INDEX dependencies_unmet ON dependencies (task_id, met);

-- A row for each task that someone may be working on.
CREATE TABLE leases (
    task_id    TEXT PRIMARY KEY REFERENCES tasks (id),
    agent_id   TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    doc        TEXT NOT NULL
);

-- The daemons of a shared store, and the workers. Each renews its own row.
CREATE TABLE nodes (
    id         TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    doc        TEXT NOT NULL
);

-- The logs of attempts that another daemon or a worker may have made, in pieces. start and finish are offsets.
CREATE TABLE logs (
    task_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    finish  INTEGER NOT NULL,
    data    BLOB NOT NULL,
    PRIMARY KEY (task_id, attempt, start)
);

-- The dashboard's links and tokens.
CREATE TABLE passes (
    hash       TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE pauses (
    runtime TEXT PRIMARY KEY,
    doc     TEXT NOT NULL
);

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    ending     TEXT NOT NULL,
    status     TEXT NOT NULL,
    key        TEXT UNIQUE, -- the question, until its answer is used
    task_id    TEXT,
    expires_at INTEGER, -- set while it is pending
    doc        TEXT NOT NULL
);
CREATE INDEX approvals_ending ON approvals (ending);
CREATE INDEX approvals_status ON approvals (status, id);
CREATE INDEX approvals_task ON approvals (task_id) WHERE task_id IS NOT NULL;
CREATE INDEX approvals_expiry ON approvals (expires_at) WHERE expires_at IS NOT NULL;

-- The tasks and runs whose clocks an approval stops.
CREATE TABLE holds (
    held_id     TEXT NOT NULL,
    approval_id TEXT NOT NULL REFERENCES approvals (id),
    PRIMARY KEY (held_id, approval_id)
) WITHOUT ROWID;

CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    ending          TEXT NOT NULL,
    idempotency_key TEXT UNIQUE,
    source          TEXT NOT NULL, -- the workflow's file
    live            INTEGER NOT NULL,
    deadline        INTEGER,
    doc             TEXT NOT NULL
);
CREATE INDEX runs_ending ON runs (ending);
CREATE INDEX runs_source ON runs (source, id);
CREATE INDEX runs_live ON runs (source) WHERE live = 1;
CREATE INDEX runs_deadlines ON runs (deadline) WHERE deadline IS NOT NULL;

-- What workflow/create has saved through any daemon of a shared store, for the others to save too.
CREATE TABLE workflows (
    source TEXT PRIMARY KEY,
    doc    TEXT NOT NULL
);

CREATE TABLE schedules (
    source TEXT PRIMARY KEY,
    doc    TEXT NOT NULL
);

CREATE TABLE steps (
    run_id   TEXT NOT NULL REFERENCES runs (id),
    step     TEXT NOT NULL,
    position INTEGER NOT NULL,
    item     INTEGER NOT NULL, -- the order among those of one forEach
    task_id  TEXT NOT NULL UNIQUE REFERENCES tasks (id),
    fans_out INTEGER NOT NULL,
    doc      TEXT NOT NULL,
    PRIMARY KEY (run_id, step)
);
CREATE INDEX steps_order ON steps (run_id, position, item);

-- A row for each version of a memory entry. Only the current one has id and ending.
CREATE TABLE entries (
    seq        INTEGER PRIMARY KEY,
    id         TEXT UNIQUE,
    ending     TEXT,
    version_of TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    key        TEXT,
    agent_id   TEXT,
    session_id TEXT,
    type       TEXT NOT NULL,
    at         INTEGER NOT NULL,
    expires_at INTEGER,
    doc        TEXT NOT NULL
);
CREATE INDEX entries_ending ON entries (ending);
CREATE INDEX entries_versions ON entries (version_of);
CREATE INDEX entries_key ON entries (key, namespace, id) WHERE key IS NOT NULL;
CREATE INDEX entries_namespace ON entries (namespace, seq);
CREATE INDEX entries_agent ON entries (agent_id, seq) WHERE agent_id IS NOT NULL;
CREATE INDEX entries_session ON entries (session_id, seq) WHERE session_id IS NOT NULL;
CREATE INDEX entries_type ON entries (type, seq);
CREATE INDEX entries_at ON entries (at);
CREATE INDEX entries_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL;

-- Tags are in lower case here.
CREATE TABLE tags (
    tag   TEXT NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (tag, entry)
) WITHOUT ROWID;

-- The search index. internal/memorydb/index.go describes cells and list.
CREATE TABLE blocks (
    block INTEGER PRIMARY KEY,
    notes INTEGER NOT NULL, -- how many of its entries are not summaries of tasks
    cells TEXT NOT NULL
);

CREATE TABLE postings (
    block INTEGER NOT NULL,
    term  TEXT NOT NULL,
    list  TEXT NOT NULL,
    UNIQUE (block, term)
);
