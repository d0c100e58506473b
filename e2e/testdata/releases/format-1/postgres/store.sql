CREATE TABLE agents (
    id text NOT NULL COLLATE pg_catalog."C",
    ending text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C",
    live bigint NOT NULL,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE approvals (
    id text NOT NULL COLLATE pg_catalog."C",
    ending text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    task_id text COLLATE pg_catalog."C",
    expires_at bigint,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE audit (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    caller text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL
);
CREATE TABLE blocks (
    block bigint NOT NULL,
    notes bigint NOT NULL,
    cells text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE counters (
    name text NOT NULL COLLATE pg_catalog."C",
    value bigint NOT NULL
);
CREATE TABLE dependencies (
    task_id text NOT NULL COLLATE pg_catalog."C",
    needs_id text NOT NULL COLLATE pg_catalog."C",
    met bigint NOT NULL,
    has_work bigint NOT NULL
);
CREATE TABLE entries (
    seq bigint NOT NULL,
    id text COLLATE pg_catalog."C",
    ending text COLLATE pg_catalog."C",
    version_of text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    agent_id text COLLATE pg_catalog."C",
    session_id text COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    expires_at bigint,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE events (
    seq bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE formats (
    format bigint NOT NULL
);
CREATE TABLE holds (
    held_id text NOT NULL COLLATE pg_catalog."C",
    approval_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE leases (
    task_id text NOT NULL COLLATE pg_catalog."C",
    agent_id text NOT NULL COLLATE pg_catalog."C",
    token_hash text NOT NULL COLLATE pg_catalog."C",
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE logs (
    task_id text NOT NULL COLLATE pg_catalog."C",
    attempt bigint NOT NULL,
    start bigint NOT NULL,
    finish bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE nodes (
    id text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE passes (
    hash text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE pauses (
    runtime text NOT NULL COLLATE pg_catalog."C",
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE postings (
    block bigint NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C",
    list text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE runs (
    id text NOT NULL COLLATE pg_catalog."C",
    ending text NOT NULL COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    live bigint NOT NULL,
    deadline bigint,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE schedules (
    source text NOT NULL COLLATE pg_catalog."C",
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE steps (
    run_id text NOT NULL COLLATE pg_catalog."C",
    step text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    item bigint NOT NULL,
    task_id text NOT NULL COLLATE pg_catalog."C",
    fans_out bigint NOT NULL,
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tags (
    tag text NOT NULL COLLATE pg_catalog."C",
    entry bigint NOT NULL
);
CREATE TABLE tasks (
    id text NOT NULL COLLATE pg_catalog."C",
    ending text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    lane text COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    agent_id text COLLATE pg_catalog."C",
    run_id text COLLATE pg_catalog."C",
    parent_id text COLLATE pg_catalog."C",
    ready_at bigint NOT NULL,
    merge_at bigint,
    attention bigint NOT NULL,
    idempotency_key text COLLATE pg_catalog."C",
    doc text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE workflows (
    source text NOT NULL COLLATE pg_catalog."C",
    doc text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO agents VALUES ('agent_01MB0S78AT8JJ1ZVT4A4VQCD1F', 'VQCD1F', 'Retired', 'researcher', '', 0, '{"id":"agent_01MB0S78AT8JJ1ZVT4A4VQCD1F","name":"Retired","type":"researcher","capabilities":[],"systemPrompt":"You are a researcher. Find out what is true, say where each finding came from, and keep what you saw apart from what you infer.","runtime":"script","maxConcurrentTasks":3,"priority":5,"workingDirectory":".","status":"terminated","budget":{"usd":5},"sessionId":"session_01MB0S78AT8JJ1ZVT4A8KWP7A1","createdAt":"2026-12-29T11:33:27.513Z"}');
INSERT INTO agents VALUES ('agent_01MB0S78ADS7EP6SPKZRGTZ6AN', 'GTZ6AN', 'Builder', 'implementer', '', 1, '{"id":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","name":"Builder","type":"implementer","capabilities":["go"],"systemPrompt":"Keep changes small.","runtime":"script","maxConcurrentTasks":3,"priority":7,"workingDirectory":".","status":"active","usage":{"unknown":true},"sessionId":"session_01MB0S78ADS7EP6SPKZTX5ZGGW","createdAt":"2026-12-29T11:33:27.5Z"}');
INSERT INTO approvals VALUES ('approval_01MB0S78T0T9MG30DKFC25MYGK', '25MYGK', 'expired', NULL, 'task_01MB0S78SYSGE8F75S9Q3YT6NP', NULL, '{"id":"approval_01MB0S78T0T9MG30DKFC25MYGK","kind":"task","subject":"task_01MB0S78SYSGE8F75S9Q3YT6NP","arguments":{"name":"cancelled","description":"The cancelled task","command":"true"},"requestedBy":"cli","taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","status":"expired","createdAt":"2026-12-29T11:33:27.997Z","decidedAt":"2026-12-29T11:33:28.014Z","reason":"its task is cancelled","holds":["task_01MB0S78SYSGE8F75S9Q3YT6NP"]}');
INSERT INTO approvals VALUES ('approval_01MB0S794JV69V3JRGYJ1663BG', '1663BG', 'pending', '11f53e822d4c127e4879e7b69af5e8f2f83ff8f56e81999fc5607e9eb61ec587', 'task_01MB0S794HZMPCE23539QFYDN4', NULL, '{"id":"approval_01MB0S794JV69V3JRGYJ1663BG","kind":"task","subject":"task_01MB0S794HZMPCE23539QFYDN4","arguments":{"name":"approval","description":"The approval task","command":"echo approved"},"requestedBy":"cli","taskId":"task_01MB0S794HZMPCE23539QFYDN4","status":"pending","createdAt":"2026-12-29T11:33:28.336Z","key":"11f53e822d4c127e4879e7b69af5e8f2f83ff8f56e81999fc5607e9eb61ec587","holds":["task_01MB0S794HZMPCE23539QFYDN4"]}');
INSERT INTO approvals VALUES ('approval_01MB0S798A7BRWPGY7TFFKW5GN', 'FKW5GN', 'allowed', 'c77a23e5cc806f1dd576d025504ae9d2f76b5bc0c887bf16b685407888799db4', 'task_01MB0S797C8BR5X8H45YSAJMXD', NULL, '{"id":"approval_01MB0S798A7BRWPGY7TFFKW5GN","kind":"task","subject":"task_01MB0S797C8BR5X8H45YSAJMXD","arguments":{"name":"sign","run":"run_01MB0S797604M7HAMBNZGP4Y7A","description":"sign","command":"echo signed"},"requestedBy":"cli","taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","status":"allowed","createdAt":"2026-12-29T11:33:28.452Z","decidedBy":"cli","decidedAt":"2026-12-29T11:33:28.982Z","key":"c77a23e5cc806f1dd576d025504ae9d2f76b5bc0c887bf16b685407888799db4","holds":["task_01MB0S797C8BR5X8H45YSAJMXD","run_01MB0S797604M7HAMBNZGP4Y7A"]}');
INSERT INTO audit VALUES (1, 1798544007500, 'cli', 'agents/spawn', 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', 'ok', 1);
INSERT INTO audit VALUES (2, 1798544007513, 'cli', 'agents/spawn', 'agent_01MB0S78AT8JJ1ZVT4A4VQCD1F', 'ok', 1);
INSERT INTO audit VALUES (3, 1798544007524, 'cli', 'agents/terminate', 'agent_01MB0S78AT8JJ1ZVT4A4VQCD1F', 'ok', 1);
INSERT INTO audit VALUES (4, 1798544007537, 'cli', 'memory/store', 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'ok', 1);
INSERT INTO audit VALUES (5, 1798544007566, 'cli', 'memory/store', 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'ok', 1);
INSERT INTO audit VALUES (6, 1798544007580, 'cli', 'memory/update', 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'ok', 1);
INSERT INTO audit VALUES (7, 1798544007592, 'cli', 'memory/store', 'mem_01MB0S78D85YKXB28Z4V200JJB', 'ok', 1);
INSERT INTO audit VALUES (8, 1798544007647, 'cli', 'tasks/create', 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', 'ok', 1);
INSERT INTO audit VALUES (9, 1798544007751, 'cli', 'tasks/create', 'task_01MB0S78JATN1V0P7MFV1KVX3Z', 'ok', 1);
INSERT INTO audit VALUES (10, 1798544007997, 'cli', 'tasks/create', 'task_01MB0S78SYSGE8F75S9Q3YT6NP', 'ok', 1);
INSERT INTO audit VALUES (11, 1798544008014, 'cli', 'tasks/cancel', 'task_01MB0S78SYSGE8F75S9Q3YT6NP', 'ok', 1);
INSERT INTO audit VALUES (12, 1798544008083, 'cli', 'tasks/create', 'task_01MB0S78WM5GT197X0DCNT1YD4', 'ok', 1);
INSERT INTO audit VALUES (13, 1798544008336, 'cli', 'tasks/create', 'task_01MB0S794HZMPCE23539QFYDN4', 'ok', 1);
INSERT INTO audit VALUES (14, 1798544008380, 'cli', 'workflow/schedule', '.claude-flow/workflows/nightly.json', 'ok', 1);
INSERT INTO audit VALUES (15, 1798544008421, 'cli', 'workflow/execute', 'run_01MB0S797604M7HAMBNZGP4Y7A', 'ok', 1);
INSERT INTO audit VALUES (16, 1798544008560, 'cli', 'tasks/create', 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', 'ok', 1);
INSERT INTO audit VALUES (17, 1798544008885, 'cli', 'tasks/create', 'task_01MB0S79NNCZAFE2VYWH8BM7GP', 'ok', 1);
INSERT INTO audit VALUES (18, 1798544008933, 'cli', 'tasks/create', 'task_01MB0S79Q6AXWXE2D1D7EE38JA', 'ok', 1);
INSERT INTO audit VALUES (19, 1798544008982, 'cli', 'approvals/decide', 'approval_01MB0S798A7BRWPGY7TFFKW5GN', 'ok', 1);
INSERT INTO blocks VALUES (0, 4, 'E060000E070000C060000C0<0000C0M0000');
INSERT INTO counters VALUES ('agents.terminated', 1);
INSERT INTO counters VALUES ('tasks.failed', 1);
INSERT INTO counters VALUES ('tasks.cancelled', 1);
INSERT INTO counters VALUES ('took.63686f7265/tasks', 2);
INSERT INTO counters VALUES ('usage.all/unknown', 1);
INSERT INTO counters VALUES ('usage.2026-12-29/unknown', 1);
INSERT INTO counters VALUES ('took.63686f7265/ms', 154);
INSERT INTO counters VALUES ('tasks.skipped', 1);
INSERT INTO counters VALUES ('took.73746570/tasks', 1);
INSERT INTO counters VALUES ('took.73746570/ms', 14);
INSERT INTO counters VALUES ('tasks.completed', 3);
INSERT INTO counters VALUES ('tasks.running', 1);
INSERT INTO counters VALUES ('agents.idle', 0);
INSERT INTO counters VALUES ('agents.active', 1);
INSERT INTO counters VALUES ('tasks.pending', 3);
INSERT INTO counters VALUES ('tasks.queued', 2);
INSERT INTO dependencies VALUES ('task_01MB0S797DG0D7CSJAXT8MZ1B9', 'task_01MB0S797C8BR5X8H45YSAJMXD', 0, 0);
INSERT INTO dependencies VALUES ('task_01MB0S79776E92P9BVSD5GE123', 'task_01MB0S797604M7HAMBP2A89FFE', 1, 0);
INSERT INTO dependencies VALUES ('task_01MB0S797DG0D7CSJAXT8MZ1B9', 'task_01MB0S797604M7HAMBP2A89FFE', 1, 0);
INSERT INTO dependencies VALUES ('task_01MB0S797C8BR5X8H45YSAJMXD', 'task_01MB0S79776E92P9BVSD5GE123', 1, 0);
INSERT INTO dependencies VALUES ('task_01MB0S79NNCZAFE2VYWH8BM7GP', 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', 0, 0);
INSERT INTO entries VALUES (0, NULL, NULL, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'notes', 'parser', NULL, NULL, 'insight', 1798544007537, NULL, '{"id":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","content":"The parser rejects tabs","tags":["Parser"],"version":1,"timestamp":"2026-12-29T11:33:27.537Z"}');
INSERT INTO entries VALUES (1, NULL, NULL, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'notes', 'parser', NULL, NULL, 'insight', 1798544007566, NULL, '{"id":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","content":"The parser warns about tabs","tags":["Parser"],"version":2,"timestamp":"2026-12-29T11:33:27.566Z"}');
INSERT INTO entries VALUES (2, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'FA7Y5K', 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', 'notes', 'parser', NULL, NULL, 'insight', 1798544007580, NULL, '{"id":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","content":"The parser accepts tabs","context":{"line":12},"tags":["Parser"],"version":3,"timestamp":"2026-12-29T11:33:27.58Z"}');
INSERT INTO entries VALUES (3, 'mem_01MB0S78D85YKXB28Z4V200JJB', '200JJB', 'mem_01MB0S78D85YKXB28Z4V200JJB', 'default', NULL, NULL, NULL, 'decision', 1798544007592, NULL, '{"id":"mem_01MB0S78D85YKXB28Z4V200JJB","namespace":"default","type":"decision","content":"Prices are in €, and the café''s sign says 東京","tags":[],"parentId":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","version":1,"timestamp":"2026-12-29T11:33:27.592Z"}');
INSERT INTO entries VALUES (4, 'mem_01MB0S790WJ966M8193KC173QS', 'C173QS', 'mem_01MB0S790WJ966M8193KC173QS', 'tasks', 'task_01MB0S78WM5GT197X0DCNT1YD4', 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', NULL, 'artifact', 1798544008219, NULL, '{"id":"mem_01MB0S790WJ966M8193KC173QS","namespace":"tasks","key":"task_01MB0S78WM5GT197X0DCNT1YD4","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","type":"artifact","content":"unmerged\nThe unmerged task\nThe task completed and verified\nFiles, on the branch claude-flow/task_01MB0S78WM5GT197X0DCNT1YD4: feature.txt\nIts agent said: Wrote feature.txt","tags":[],"version":1,"timestamp":"2026-12-29T11:33:28.219Z"}');
INSERT INTO events VALUES (1, 'system:joined', 1798544007461, 'daemon_27FA12D78C1269D1', '{"id":"daemon_27FA12D78C1269D1","kind":"daemon","name":"example:/tmp/claude-flow-fixture/shop","runtimes":["script"],"alone":true,"since":"2026-12-29T11:33:27.461Z","expiresAt":"2026-12-29T11:33:37.461Z"}');
INSERT INTO events VALUES (2, 'system:ready', 1798544007479, 'daemon', '{"version":"dev"}');
INSERT INTO events VALUES (3, 'agent:spawned', 1798544007500, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', '{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","name":"Builder","type":"implementer","status":"idle"}');
INSERT INTO events VALUES (4, 'agent:spawned', 1798544007513, 'agent_01MB0S78AT8JJ1ZVT4A4VQCD1F', '{"agentId":"agent_01MB0S78AT8JJ1ZVT4A4VQCD1F","name":"Retired","type":"researcher","status":"idle"}');
INSERT INTO events VALUES (5, 'agent:terminated', 1798544007524, 'agent_01MB0S78AT8JJ1ZVT4A4VQCD1F', '{"agentId":"agent_01MB0S78AT8JJ1ZVT4A4VQCD1F","name":"Retired","type":"researcher","status":"terminated","reason":"terminated by cli"}');
INSERT INTO events VALUES (6, 'memory:created', 1798544007537, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', '{"entryId":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","version":1}');
INSERT INTO events VALUES (7, 'memory:updated', 1798544007566, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', '{"entryId":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","version":2}');
INSERT INTO events VALUES (8, 'memory:updated', 1798544007580, 'mem_01MB0S78BHJMNAHFQXCFFA7Y5K', '{"entryId":"mem_01MB0S78BHJMNAHFQXCFFA7Y5K","namespace":"notes","key":"parser","type":"insight","version":3}');
INSERT INTO events VALUES (9, 'memory:created', 1798544007592, 'mem_01MB0S78D85YKXB28Z4V200JJB', '{"entryId":"mem_01MB0S78D85YKXB28Z4V200JJB","namespace":"default","type":"decision","version":1}');
INSERT INTO events VALUES (10, 'task:created', 1798544007647, 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', '{"taskId":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","status":"pending"}');
INSERT INTO events VALUES (11, 'task:queued', 1798544007647, 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', '{"taskId":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","status":"queued"}');
INSERT INTO events VALUES (12, 'task:assigned', 1798544007652, 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', '{"taskId":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","status":"assigned","attempt":1}');
INSERT INTO events VALUES (13, 'task:started', 1798544007652, 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', '{"taskId":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","status":"running","attempt":1}');
INSERT INTO events VALUES (14, 'task:completed', 1798544007674, 'task_01MB0S78F0YN5Y6K8FB5JDD2WA', '{"taskId":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","status":"completed","attempt":1,"verified":true,"progress":1}');
INSERT INTO events VALUES (15, 'task:created', 1798544007751, 'task_01MB0S78JATN1V0P7MFV1KVX3Z', '{"taskId":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","status":"pending"}');
INSERT INTO events VALUES (16, 'task:queued', 1798544007751, 'task_01MB0S78JATN1V0P7MFV1KVX3Z', '{"taskId":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","status":"queued"}');
INSERT INTO events VALUES (17, 'task:assigned', 1798544007761, 'task_01MB0S78JATN1V0P7MFV1KVX3Z', '{"taskId":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","status":"assigned","attempt":1}');
INSERT INTO events VALUES (18, 'task:started', 1798544007761, 'task_01MB0S78JATN1V0P7MFV1KVX3Z', '{"taskId":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","status":"running","attempt":1}');
INSERT INTO events VALUES (19, 'task:failed', 1798544007794, 'task_01MB0S78JATN1V0P7MFV1KVX3Z', '{"taskId":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","status":"failed","attempt":1,"error":{"kind":"exit","message":"the command ended with status 3: out of stock"}}');
INSERT INTO events VALUES (20, 'task:created', 1798544007997, 'task_01MB0S78SYSGE8F75S9Q3YT6NP', '{"taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","name":"cancelled","status":"pending"}');
INSERT INTO events VALUES (21, 'approval:requested', 1798544007997, 'approval_01MB0S78T0T9MG30DKFC25MYGK', '{"id":"approval_01MB0S78T0T9MG30DKFC25MYGK","kind":"task","subject":"task_01MB0S78SYSGE8F75S9Q3YT6NP","arguments":{},"requestedBy":"cli","taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","status":"pending","createdAt":"2026-12-29T11:33:27.997Z"}');
INSERT INTO events VALUES (22, 'task:blocked', 1798544007997, 'task_01MB0S78SYSGE8F75S9Q3YT6NP', '{"taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","name":"cancelled","status":"pending","message":"it needs a person''s approval: claude-flow approvals allow 25MYGK"}');
INSERT INTO events VALUES (23, 'task:cancelled', 1798544008014, 'task_01MB0S78SYSGE8F75S9Q3YT6NP', '{"taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","name":"cancelled","status":"cancelled","message":"not needed"}');
INSERT INTO events VALUES (24, 'approval:decided', 1798544008014, 'approval_01MB0S78T0T9MG30DKFC25MYGK', '{"id":"approval_01MB0S78T0T9MG30DKFC25MYGK","kind":"task","subject":"task_01MB0S78SYSGE8F75S9Q3YT6NP","arguments":{},"requestedBy":"cli","taskId":"task_01MB0S78SYSGE8F75S9Q3YT6NP","status":"expired","createdAt":"2026-12-29T11:33:27.997Z","decidedAt":"2026-12-29T11:33:28.014Z","reason":"its task is cancelled"}');
INSERT INTO events VALUES (25, 'task:created', 1798544008083, 'task_01MB0S78WM5GT197X0DCNT1YD4', '{"taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","status":"pending","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN"}');
INSERT INTO events VALUES (26, 'task:queued', 1798544008083, 'task_01MB0S78WM5GT197X0DCNT1YD4', '{"taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","status":"queued","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN"}');
INSERT INTO events VALUES (27, 'task:assigned', 1798544008087, 'task_01MB0S78WM5GT197X0DCNT1YD4', '{"taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","status":"assigned","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","attempt":1}');
INSERT INTO events VALUES (28, 'task:started', 1798544008087, 'task_01MB0S78WM5GT197X0DCNT1YD4', '{"taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","status":"running","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","attempt":1}');
INSERT INTO events VALUES (29, 'agent:active', 1798544008087, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', '{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","name":"Builder","type":"implementer","status":"active"}');
INSERT INTO events VALUES (30, 'task:completed', 1798544008219, 'task_01MB0S78WM5GT197X0DCNT1YD4', '{"taskId":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","status":"completed","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","attempt":1,"verified":true,"progress":1,"branch":"claude-flow/task_01MB0S78WM5GT197X0DCNT1YD4","usage":{"unknown":true}}');
INSERT INTO events VALUES (31, 'memory:created', 1798544008219, 'mem_01MB0S790WJ966M8193KC173QS', '{"entryId":"mem_01MB0S790WJ966M8193KC173QS","namespace":"tasks","key":"task_01MB0S78WM5GT197X0DCNT1YD4","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","type":"artifact","version":1}');
INSERT INTO events VALUES (32, 'agent:idle', 1798544008219, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', '{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","name":"Builder","type":"implementer","status":"idle"}');
INSERT INTO events VALUES (33, 'task:created', 1798544008336, 'task_01MB0S794HZMPCE23539QFYDN4', '{"taskId":"task_01MB0S794HZMPCE23539QFYDN4","name":"approval","status":"pending"}');
INSERT INTO events VALUES (34, 'approval:requested', 1798544008336, 'approval_01MB0S794JV69V3JRGYJ1663BG', '{"id":"approval_01MB0S794JV69V3JRGYJ1663BG","kind":"task","subject":"task_01MB0S794HZMPCE23539QFYDN4","arguments":{},"requestedBy":"cli","taskId":"task_01MB0S794HZMPCE23539QFYDN4","status":"pending","createdAt":"2026-12-29T11:33:28.336Z"}');
INSERT INTO events VALUES (35, 'task:blocked', 1798544008336, 'task_01MB0S794HZMPCE23539QFYDN4', '{"taskId":"task_01MB0S794HZMPCE23539QFYDN4","name":"approval","status":"pending","message":"it needs a person''s approval: claude-flow approvals allow 1663BG"}');
INSERT INTO events VALUES (36, 'workflow:scheduled', 1798544008380, '.claude-flow/workflows/nightly.json', '{"name":"nightly"}');
INSERT INTO events VALUES (37, 'workflow:started', 1798544008421, 'run_01MB0S797604M7HAMBNZGP4Y7A', '{"runId":"run_01MB0S797604M7HAMBNZGP4Y7A","name":"ship","status":"running"}');
INSERT INTO events VALUES (38, 'task:created', 1798544008421, 'task_01MB0S797604M7HAMBP2A89FFE', '{"taskId":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","status":"pending","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO events VALUES (39, 'task:created', 1798544008421, 'task_01MB0S79776E92P9BVSD5GE123', '{"taskId":"task_01MB0S79776E92P9BVSD5GE123","name":"migrate","status":"pending","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO events VALUES (40, 'task:created', 1798544008421, 'task_01MB0S797C8BR5X8H45YSAJMXD', '{"taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","name":"sign","status":"pending","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO events VALUES (41, 'task:created', 1798544008421, 'task_01MB0S797DG0D7CSJAXT8MZ1B9', '{"taskId":"task_01MB0S797DG0D7CSJAXT8MZ1B9","name":"publish","status":"pending","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO events VALUES (42, 'task:queued', 1798544008421, 'task_01MB0S797604M7HAMBP2A89FFE', '{"taskId":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","status":"queued","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO events VALUES (43, 'task:assigned', 1798544008438, 'task_01MB0S797604M7HAMBP2A89FFE', '{"taskId":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","status":"assigned","runId":"run_01MB0S797604M7HAMBNZGP4Y7A","attempt":1}');
INSERT INTO events VALUES (44, 'task:started', 1798544008438, 'task_01MB0S797604M7HAMBP2A89FFE', '{"taskId":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","status":"running","runId":"run_01MB0S797604M7HAMBNZGP4Y7A","attempt":1}');
INSERT INTO events VALUES (45, 'task:completed', 1798544008452, 'task_01MB0S797604M7HAMBP2A89FFE', '{"taskId":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","status":"completed","runId":"run_01MB0S797604M7HAMBNZGP4Y7A","attempt":1,"progress":1}');
INSERT INTO events VALUES (46, 'task:skipped', 1798544008452, 'task_01MB0S79776E92P9BVSD5GE123', '{"taskId":"task_01MB0S79776E92P9BVSD5GE123","name":"migrate","status":"skipped","runId":"run_01MB0S797604M7HAMBNZGP4Y7A","message":"its condition `build.data.version > 7` is false"}');
INSERT INTO events VALUES (47, 'approval:requested', 1798544008452, 'approval_01MB0S798A7BRWPGY7TFFKW5GN', '{"id":"approval_01MB0S798A7BRWPGY7TFFKW5GN","kind":"task","subject":"task_01MB0S797C8BR5X8H45YSAJMXD","arguments":{},"requestedBy":"cli","taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","status":"pending","createdAt":"2026-12-29T11:33:28.452Z"}');
INSERT INTO events VALUES (48, 'task:blocked', 1798544008452, 'task_01MB0S797C8BR5X8H45YSAJMXD', '{"taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","name":"sign","status":"pending","runId":"run_01MB0S797604M7HAMBNZGP4Y7A","message":"it needs a person''s approval: claude-flow approvals allow FKW5GN"}');
INSERT INTO events VALUES (49, 'task:created', 1798544008560, 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', '{"taskId":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","name":"interrupted","status":"pending","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN"}');
INSERT INTO events VALUES (50, 'task:queued', 1798544008560, 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', '{"taskId":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","name":"interrupted","status":"queued","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN"}');
INSERT INTO events VALUES (51, 'task:assigned', 1798544008565, 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', '{"taskId":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","name":"interrupted","status":"assigned","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","attempt":1}');
INSERT INTO events VALUES (52, 'task:started', 1798544008565, 'task_01MB0S79BJ9QCS8ZC2TPRXSYTX', '{"taskId":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","name":"interrupted","status":"running","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","attempt":1}');
INSERT INTO events VALUES (53, 'agent:active', 1798544008565, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', '{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","name":"Builder","type":"implementer","status":"active"}');
INSERT INTO events VALUES (54, 'task:created', 1798544008885, 'task_01MB0S79NNCZAFE2VYWH8BM7GP', '{"taskId":"task_01MB0S79NNCZAFE2VYWH8BM7GP","name":"pending","status":"pending"}');
INSERT INTO events VALUES (55, 'task:created', 1798544008933, 'task_01MB0S79Q6AXWXE2D1D7EE38JA', '{"taskId":"task_01MB0S79Q6AXWXE2D1D7EE38JA","name":"queued","status":"pending"}');
INSERT INTO events VALUES (56, 'task:queued', 1798544008933, 'task_01MB0S79Q6AXWXE2D1D7EE38JA', '{"taskId":"task_01MB0S79Q6AXWXE2D1D7EE38JA","name":"queued","status":"queued"}');
INSERT INTO events VALUES (57, 'approval:decided', 1798544008982, 'approval_01MB0S798A7BRWPGY7TFFKW5GN', '{"id":"approval_01MB0S798A7BRWPGY7TFFKW5GN","kind":"task","subject":"task_01MB0S797C8BR5X8H45YSAJMXD","arguments":{},"requestedBy":"cli","taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","status":"allowed","createdAt":"2026-12-29T11:33:28.452Z","decidedBy":"cli","decidedAt":"2026-12-29T11:33:28.982Z"}');
INSERT INTO events VALUES (58, 'task:queued', 1798544008982, 'task_01MB0S797C8BR5X8H45YSAJMXD', '{"taskId":"task_01MB0S797C8BR5X8H45YSAJMXD","name":"sign","status":"queued","runId":"run_01MB0S797604M7HAMBNZGP4Y7A"}');
INSERT INTO formats VALUES (1);
INSERT INTO holds VALUES ('task_01MB0S78SYSGE8F75S9Q3YT6NP', 'approval_01MB0S78T0T9MG30DKFC25MYGK');
INSERT INTO holds VALUES ('task_01MB0S794HZMPCE23539QFYDN4', 'approval_01MB0S794JV69V3JRGYJ1663BG');
INSERT INTO holds VALUES ('task_01MB0S797C8BR5X8H45YSAJMXD', 'approval_01MB0S798A7BRWPGY7TFFKW5GN');
INSERT INTO holds VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'approval_01MB0S798A7BRWPGY7TFFKW5GN');
INSERT INTO leases VALUES ('task_01MB0S79BJ9QCS8ZC2TPRXSYTX', 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', 'eee5a0bff38c7c8a982c46608dd42bbdc126ac9fc918016398b542ab49b56194', '{"id":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX.1.T3OMLNMN","taskId":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","attempt":1,"holder":"daemon","agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","runtime":"script","node":"daemon_27FA12D78C1269D1","accounts":["task_01MB0S79BJ9QCS8ZC2TPRXSYTX","agent_01MB0S78ADS7EP6SPKZRGTZ6AN","2026-12-29"]}');
INSERT INTO logs VALUES ('task_01MB0S78F0YN5Y6K8FB5JDD2WA', 1, 0, 34, '\x746f207374646572720a7b22636f756e74223a337d7665726966793a20747275650a');
INSERT INTO logs VALUES ('task_01MB0S78JATN1V0P7MFV1KVX3Z', 1, 0, 13, '\x6f7574206f662073746f636b0a');
INSERT INTO logs VALUES ('task_01MB0S78WM5GT197X0DCNT1YD4', 1, 0, 55, '\x57726f746520666561747572652e7478740a7665726966793a2067726570202d712072656c656173656420666561747572652e7478740a');
INSERT INTO logs VALUES ('task_01MB0S797604M7HAMBP2A89FFE', 1, 0, 14, '\x7b2276657273696f6e223a377d0a');
INSERT INTO logs VALUES ('task_01MB0S79BJ9QCS8ZC2TPRXSYTX', 1, 0, 20, '\x576f726b696e672061732072656c65617365640a');
INSERT INTO nodes VALUES ('daemon_27FA12D78C1269D1', 1798544019137, '{"id":"daemon_27FA12D78C1269D1","kind":"daemon","name":"example:/tmp/claude-flow-fixture/shop","runtimes":["script"],"alone":true,"since":"2026-12-29T11:33:27.461Z","expiresAt":"2026-12-29T11:33:39.137Z"}');
INSERT INTO postings VALUES (0, 'reject', '001');
INSERT INTO postings VALUES (0, 'about', '011');
INSERT INTO postings VALUES (0, 'warn', '011');
INSERT INTO postings VALUES (0, 'accept', '021');
INSERT INTO postings VALUES (0, 'parser', '003013023');
INSERT INTO postings VALUES (0, 'tab', '001011021');
INSERT INTO postings VALUES (0, 'are', '031');
INSERT INTO postings VALUES (0, 'cafe', '031');
INSERT INTO postings VALUES (0, 'in', '031');
INSERT INTO postings VALUES (0, 'price', '031');
INSERT INTO postings VALUES (0, 's', '031');
INSERT INTO postings VALUES (0, 'say', '031');
INSERT INTO postings VALUES (0, 'sign', '031');
INSERT INTO postings VALUES (0, '京', '031');
INSERT INTO postings VALUES (0, '東', '031');
INSERT INTO postings VALUES (0, '東京', '031');
INSERT INTO postings VALUES (0, '01mb0s78wm5gt197x0dcnt1yd4', '042');
INSERT INTO postings VALUES (0, 'agent', '041');
INSERT INTO postings VALUES (0, 'and', '031041');
INSERT INTO postings VALUES (0, 'branch', '041');
INSERT INTO postings VALUES (0, 'claud', '041');
INSERT INTO postings VALUES (0, 'complet', '041');
INSERT INTO postings VALUES (0, 'featur', '042');
INSERT INTO postings VALUES (0, 'file', '041');
INSERT INTO postings VALUES (0, 'flow', '041');
INSERT INTO postings VALUES (0, 'it', '041');
INSERT INTO postings VALUES (0, 'on', '041');
INSERT INTO postings VALUES (0, 'said', '041');
INSERT INTO postings VALUES (0, 'task', '044');
INSERT INTO postings VALUES (0, 'task01mb0s78wm5gt197x0dcnt1yd4', '042');
INSERT INTO postings VALUES (0, 'the', '001011021031043');
INSERT INTO postings VALUES (0, 'txt', '042');
INSERT INTO postings VALUES (0, 'unmerg', '042');
INSERT INTO postings VALUES (0, 'verifi', '041');
INSERT INTO postings VALUES (0, 'wrote', '041');
INSERT INTO runs VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'GP4Y7A', NULL, '.claude-flow/workflows/ship.json', 1, NULL, '{"id":"run_01MB0S797604M7HAMBNZGP4Y7A","name":"ship","status":"running","progress":0,"createdAt":"2026-12-29T11:33:28.421Z","variables":{"channel":"stable"},"source":".claude-flow/workflows/ship.json"}');
INSERT INTO schedules VALUES ('.claude-flow/workflows/nightly.json', '{"name":"nightly","cron":"30 2 * * *","timezone":"Europe/Berlin","parameters":{"depth":2},"overlap":"queue","catchUp":false,"next":null,"source":".claude-flow/workflows/nightly.json","createdAt":"2026-12-29T11:33:28.374Z","granted":["exec","tasks.merge"],"nextAt":"2026-12-30T01:30:00Z"}');
INSERT INTO steps VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'build', 0, 2147483647, 'task_01MB0S797604M7HAMBP2A89FFE', 0, '{}');
INSERT INTO steps VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'migrate', 1, 2147483647, 'task_01MB0S79776E92P9BVSD5GE123', 0, '{"sources":{"build.data.version":{"step":"build","path":["data","version"]}},"condition":{"written":"build.data.version > 7","expression":"value1 > 7","references":["build.data.version"]}}');
INSERT INTO steps VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'sign', 2, 2147483647, 'task_01MB0S797C8BR5X8H45YSAJMXD', 0, '{}');
INSERT INTO steps VALUES ('run_01MB0S797604M7HAMBNZGP4Y7A', 'publish', 3, 2147483647, 'task_01MB0S797DG0D7CSJAXT8MZ1B9', 0, '{"sources":{"build.data.version":{"step":"build","path":["data","version"]}},"template":{"description":"publish","env":{"VERSION":"${build.data.version}"}}}');
INSERT INTO tags VALUES ('parser', 0);
INSERT INTO tags VALUES ('parser', 1);
INSERT INTO tags VALUES ('parser', 2);
INSERT INTO tasks VALUES ('task_01MB0S78F0YN5Y6K8FB5JDD2WA', 'JDD2WA', 'completed', 'chore', NULL, 5, NULL, NULL, NULL, 0, NULL, 0, 'once', '{"id":"task_01MB0S78F0YN5Y6K8FB5JDD2WA","name":"completed","type":"chore","description":"The completed task","priority":5,"dependencies":[],"input":{"count":3},"command":"echo to stderr >&2; cat","verify":["true"],"maxAttempts":1,"status":"completed","progress":1,"attempts":[{"number":1,"node":"daemon_27FA12D78C1269D1","startedAt":"2026-12-29T11:33:27.652Z","endedAt":"2026-12-29T11:33:27.674Z","outcome":"completed"}],"output":{"text":"{\"count\":3}","data":{"count":3},"statusCode":0},"verified":true,"checks":[{"command":"true","passed":true,"result":{"stdout":"","stderr":"","statusCode":0,"duration":0.004,"timedOut":false,"truncated":false}}],"createdBy":"cli","createdAt":"2026-12-29T11:33:27.647Z","startedAt":"2026-12-29T11:33:27.652Z","completedAt":"2026-12-29T11:33:27.674Z","lane":{"command":true},"timeout":3600000000000,"needsExec":true}');
INSERT INTO tasks VALUES ('task_01MB0S78JATN1V0P7MFV1KVX3Z', '1KVX3Z', 'failed', 'chore', NULL, 5, NULL, NULL, NULL, 0, NULL, 1, NULL, '{"id":"task_01MB0S78JATN1V0P7MFV1KVX3Z","name":"failed","type":"chore","description":"The failed task","priority":5,"dependencies":[],"command":"echo out of stock; exit 3","maxAttempts":1,"status":"failed","progress":0,"estimatedDuration":22,"attempts":[{"number":1,"node":"daemon_27FA12D78C1269D1","startedAt":"2026-12-29T11:33:27.761Z","endedAt":"2026-12-29T11:33:27.794Z","outcome":"failed","error":{"kind":"exit","message":"the command ended with status 3: out of stock"}}],"output":{"text":"out of stock\n","statusCode":3},"error":{"kind":"exit","message":"the command ended with status 3: out of stock"},"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:27.751Z","startedAt":"2026-12-29T11:33:27.761Z","completedAt":"2026-12-29T11:33:27.794Z","lane":{"command":true},"timeout":3600000000000,"needsExec":true,"failures":1}');
INSERT INTO tasks VALUES ('task_01MB0S78WM5GT197X0DCNT1YD4', 'NT1YD4', 'completed', 'chore', NULL, 5, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', NULL, NULL, 0, NULL, 2, NULL, '{"id":"task_01MB0S78WM5GT197X0DCNT1YD4","name":"unmerged","type":"chore","description":"The unmerged task","priority":5,"dependencies":[],"assignedAgent":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","verify":["grep -q released feature.txt"],"maxAttempts":3,"status":"completed","progress":1,"estimatedDuration":22,"attempts":[{"number":1,"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","node":"daemon_27FA12D78C1269D1","startedAt":"2026-12-29T11:33:28.087Z","endedAt":"2026-12-29T11:33:28.219Z","outcome":"completed","usage":{"unknown":true}}],"output":{"text":"Wrote feature.txt\n","statusCode":0},"verified":true,"checks":[{"command":"grep -q released feature.txt","passed":true,"result":{"stdout":"","stderr":"","statusCode":0,"duration":0.003,"timedOut":false,"truncated":false}}],"changes":{"branch":"claude-flow/task_01MB0S78WM5GT197X0DCNT1YD4","commit":"0630e049b7c69ca3d7b4f2acb6e78039bce449fa","from":"653a1a4170840586b649ad7143cb8d74e221b29e","files":["feature.txt"],"merged":false},"usage":{"unknown":true},"createdBy":"cli","createdAt":"2026-12-29T11:33:28.083Z","startedAt":"2026-12-29T11:33:28.087Z","completedAt":"2026-12-29T11:33:28.219Z","lane":{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","worktree":true},"timeout":3600000000000,"needsExec":true,"git":{"base":"main","isBranch":true,"branch":"claude-flow/task_01MB0S78WM5GT197X0DCNT1YD4","start":"653a1a4170840586b649ad7143cb8d74e221b29e"},"runtime":"script"}');
INSERT INTO tasks VALUES ('task_01MB0S78SYSGE8F75S9Q3YT6NP', '3YT6NP', 'cancelled', 'chore', NULL, 5, NULL, NULL, NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S78SYSGE8F75S9Q3YT6NP","name":"cancelled","type":"chore","description":"The cancelled task","priority":5,"dependencies":[],"command":"true","maxAttempts":1,"status":"cancelled","progress":0,"message":"not needed","estimatedDuration":22,"attempts":[],"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:27.997Z","completedAt":"2026-12-29T11:33:28.014Z","lane":{"command":true},"timeout":3600000000000,"failOnInterrupt":true,"needsExec":true,"gated":true}');
INSERT INTO tasks VALUES ('task_01MB0S794HZMPCE23539QFYDN4', 'QFYDN4', 'pending', 'chore', NULL, 5, NULL, NULL, NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S794HZMPCE23539QFYDN4","name":"approval","type":"chore","description":"The approval task","priority":5,"dependencies":[],"command":"echo approved","maxAttempts":1,"status":"pending","progress":0,"message":"it needs a person''s approval: claude-flow approvals allow 1663BG","estimatedDuration":77,"attempts":[],"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:28.336Z","lane":{"command":true},"timeout":3600000000000,"failOnInterrupt":true,"needsExec":true,"gated":true}');
INSERT INTO tasks VALUES ('task_01MB0S797DG0D7CSJAXT8MZ1B9', '8MZ1B9', 'pending', 'step', NULL, 5, NULL, 'run_01MB0S797604M7HAMBNZGP4Y7A', NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S797DG0D7CSJAXT8MZ1B9","name":"publish","type":"step","description":"publish","priority":5,"dependencies":["task_01MB0S797604M7HAMBP2A89FFE","task_01MB0S797C8BR5X8H45YSAJMXD"],"command":"echo $VERSION to $channel","maxAttempts":1,"status":"pending","progress":0,"attempts":[],"verified":false,"checks":[],"runId":"run_01MB0S797604M7HAMBNZGP4Y7A","createdBy":"cli","createdAt":"2026-12-29T11:33:28.421Z","lane":{"command":true},"env":{"VERSION":"${build.data.version}"},"timeout":3600000000000,"needsExec":true}');
INSERT INTO tasks VALUES ('task_01MB0S79776E92P9BVSD5GE123', '5GE123', 'skipped', 'step', NULL, 5, NULL, 'run_01MB0S797604M7HAMBNZGP4Y7A', NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S79776E92P9BVSD5GE123","name":"migrate","type":"step","description":"migrate","priority":5,"dependencies":["task_01MB0S797604M7HAMBP2A89FFE"],"command":"false","maxAttempts":1,"status":"skipped","progress":0,"message":"its condition `build.data.version > 7` is false","attempts":[],"verified":false,"checks":[],"runId":"run_01MB0S797604M7HAMBNZGP4Y7A","createdBy":"cli","createdAt":"2026-12-29T11:33:28.421Z","completedAt":"2026-12-29T11:33:28.452Z","lane":{"command":true},"timeout":3600000000000,"needsExec":true}');
INSERT INTO tasks VALUES ('task_01MB0S797604M7HAMBP2A89FFE', 'A89FFE', 'completed', 'step', NULL, 5, NULL, 'run_01MB0S797604M7HAMBNZGP4Y7A', NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S797604M7HAMBP2A89FFE","name":"build","type":"step","description":"build","priority":5,"dependencies":[],"command":"echo \"{\\\"version\\\":7}\"","maxAttempts":1,"status":"completed","progress":1,"attempts":[{"number":1,"node":"daemon_27FA12D78C1269D1","startedAt":"2026-12-29T11:33:28.438Z","endedAt":"2026-12-29T11:33:28.452Z","outcome":"completed"}],"output":{"text":"{\"version\":7}\n","data":{"version":7},"statusCode":0},"verified":false,"checks":[],"runId":"run_01MB0S797604M7HAMBNZGP4Y7A","createdBy":"cli","createdAt":"2026-12-29T11:33:28.421Z","startedAt":"2026-12-29T11:33:28.438Z","completedAt":"2026-12-29T11:33:28.452Z","lane":{"command":true},"timeout":3600000000000,"needsExec":true,"asStep":{"wanted":["version"]}}');
INSERT INTO tasks VALUES ('task_01MB0S79BJ9QCS8ZC2TPRXSYTX', 'RXSYTX', 'running', 'chore', NULL, 10, 'agent_01MB0S78ADS7EP6SPKZRGTZ6AN', NULL, NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S79BJ9QCS8ZC2TPRXSYTX","name":"interrupted","type":"chore","description":"The interrupted task","priority":10,"dependencies":[],"assignedAgent":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","maxAttempts":3,"status":"running","progress":0,"estimatedDuration":77,"attempts":[{"number":1,"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","node":"daemon_27FA12D78C1269D1","startedAt":"2026-12-29T11:33:28.565Z"}],"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:28.56Z","startedAt":"2026-12-29T11:33:28.565Z","lane":{"agentId":"agent_01MB0S78ADS7EP6SPKZRGTZ6AN","worktree":true},"env":{"SLOW":"1"},"timeout":3600000000000,"defaultVerify":true,"needsExec":true,"git":{"base":"main","isBranch":true,"branch":"claude-flow/task_01MB0S79BJ9QCS8ZC2TPRXSYTX"},"runtime":"script"}');
INSERT INTO tasks VALUES ('task_01MB0S79NNCZAFE2VYWH8BM7GP', '8BM7GP', 'pending', 'chore', NULL, 5, NULL, NULL, NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S79NNCZAFE2VYWH8BM7GP","name":"pending","type":"chore","description":"The pending task","priority":5,"dependencies":["task_01MB0S79BJ9QCS8ZC2TPRXSYTX"],"command":"cat untracked.txt","maxAttempts":1,"status":"pending","progress":0,"estimatedDuration":77,"attempts":[],"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:28.885Z","lane":{"command":true},"timeout":3600000000000,"needsExec":true}');
INSERT INTO tasks VALUES ('task_01MB0S79Q6AXWXE2D1D7EE38JA', 'EE38JA', 'queued', 'chore', '{"command":true}', 5, NULL, NULL, NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S79Q6AXWXE2D1D7EE38JA","name":"queued","type":"chore","description":"The queued task","priority":5,"dependencies":[],"command":"echo $GREETING","maxAttempts":1,"status":"queued","progress":0,"estimatedDuration":77,"attempts":[],"verified":false,"checks":[],"createdBy":"cli","createdAt":"2026-12-29T11:33:28.933Z","lane":{"command":true},"env":{"GREETING":"hello"},"timeout":3600000000000,"needsExec":true}');
INSERT INTO tasks VALUES ('task_01MB0S797C8BR5X8H45YSAJMXD', 'SAJMXD', 'queued', 'step', '{"command":true}', 5, NULL, 'run_01MB0S797604M7HAMBNZGP4Y7A', NULL, 0, NULL, 0, NULL, '{"id":"task_01MB0S797C8BR5X8H45YSAJMXD","name":"sign","type":"step","description":"sign","priority":5,"dependencies":["task_01MB0S79776E92P9BVSD5GE123"],"command":"echo signed","maxAttempts":1,"status":"queued","progress":0,"attempts":[],"verified":false,"checks":[],"runId":"run_01MB0S797604M7HAMBNZGP4Y7A","createdBy":"cli","createdAt":"2026-12-29T11:33:28.421Z","lane":{"command":true},"timeout":3600000000000,"failOnInterrupt":true,"needsExec":true,"gated":true}');
INSERT INTO workflows VALUES ('.claude-flow/workflows/nightly.json', '{"source":".claude-flow/workflows/nightly.json","savedAt":"2026-12-29T11:33:28.359Z","document":{"name":"nightly","tasks":[{"command":"true","id":"report"}],"variables":{"depth":1}}}');
INSERT INTO workflows VALUES ('.claude-flow/workflows/ship.json', '{"source":".claude-flow/workflows/ship.json","savedAt":"2026-12-29T11:33:28.395Z","document":{"name":"ship","tasks":[{"command":"echo \"{\\\"version\\\":7}\"","id":"build"},{"command":"false","condition":"build.data.version > 7","depends":["build"],"id":"migrate"},{"approval":true,"command":"echo signed","depends":["migrate"],"id":"sign"},{"command":"echo $VERSION to $channel","depends":["sign"],"env":{"VERSION":"${build.data.version}"},"id":"publish"}],"variables":{"channel":"beta"}}}');
ALTER TABLE ONLY agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY approvals
    ADD CONSTRAINT approvals_key_key UNIQUE (key);
ALTER TABLE ONLY approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (block);
ALTER TABLE ONLY counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY dependencies
    ADD CONSTRAINT dependencies_pkey PRIMARY KEY (needs_id, task_id);
ALTER TABLE ONLY entries
    ADD CONSTRAINT entries_id_key UNIQUE (id);
ALTER TABLE ONLY entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY events
    ADD CONSTRAINT events_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY formats
    ADD CONSTRAINT formats_pkey PRIMARY KEY (format);
ALTER TABLE ONLY holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (held_id, approval_id);
ALTER TABLE ONLY leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY leases
    ADD CONSTRAINT leases_token_hash_key UNIQUE (token_hash);
ALTER TABLE ONLY logs
    ADD CONSTRAINT logs_pkey PRIMARY KEY (task_id, attempt, start);
ALTER TABLE ONLY nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY passes
    ADD CONSTRAINT passes_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (runtime);
ALTER TABLE ONLY postings
    ADD CONSTRAINT postings_block_term_key UNIQUE (block, term);
ALTER TABLE ONLY runs
    ADD CONSTRAINT runs_idempotency_key_key UNIQUE (idempotency_key);
ALTER TABLE ONLY runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (source);
ALTER TABLE ONLY steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (run_id, step);
ALTER TABLE ONLY steps
    ADD CONSTRAINT steps_task_id_key UNIQUE (task_id);
ALTER TABLE ONLY tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (tag, entry);
ALTER TABLE ONLY tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY workflows
    ADD CONSTRAINT workflows_pkey PRIMARY KEY (source);
CREATE INDEX agents_ending ON agents USING btree (ending);
CREATE INDEX agents_name ON agents USING btree (name, live);
CREATE INDEX agents_roster ON agents USING btree (live, run_id, id);
CREATE INDEX approvals_ending ON approvals USING btree (ending);
CREATE INDEX approvals_expiry ON approvals USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX approvals_status ON approvals USING btree (status, id);
CREATE INDEX approvals_task ON approvals USING btree (task_id) WHERE (task_id IS NOT NULL);
CREATE INDEX dependencies_unmet ON dependencies USING btree (task_id, met);
CREATE INDEX entries_agent ON entries USING btree (agent_id, seq) WHERE (agent_id IS NOT NULL);
CREATE INDEX entries_at ON entries USING btree (at);
CREATE INDEX entries_ending ON entries USING btree (ending);
CREATE INDEX entries_expiry ON entries USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX entries_key ON entries USING btree (key, namespace, id) WHERE (key IS NOT NULL);
CREATE INDEX entries_namespace ON entries USING btree (namespace, seq);
CREATE INDEX entries_session ON entries USING btree (session_id, seq) WHERE (session_id IS NOT NULL);
CREATE INDEX entries_type ON entries USING btree (type, seq);
CREATE INDEX entries_versions ON entries USING btree (version_of);
CREATE INDEX runs_deadlines ON runs USING btree (deadline) WHERE (deadline IS NOT NULL);
CREATE INDEX runs_ending ON runs USING btree (ending);
CREATE INDEX runs_live ON runs USING btree (source) WHERE (live = 1);
CREATE INDEX runs_source ON runs USING btree (source, id);
CREATE INDEX steps_order ON steps USING btree (run_id, "position", item);
CREATE INDEX tasks_agent ON tasks USING btree (agent_id, id) WHERE (agent_id IS NOT NULL);
CREATE INDEX tasks_attention ON tasks USING btree (attention, id) WHERE (attention > 0);
CREATE INDEX tasks_ending ON tasks USING btree (ending);
CREATE UNIQUE INDEX tasks_key ON tasks USING btree (idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX tasks_merges ON tasks USING btree (merge_at) WHERE (merge_at IS NOT NULL);
CREATE INDEX tasks_parent ON tasks USING btree (parent_id, status) WHERE (parent_id IS NOT NULL);
CREATE INDEX tasks_queue ON tasks USING btree (lane, priority DESC, id) WHERE (lane IS NOT NULL);
CREATE INDEX tasks_run ON tasks USING btree (run_id, status) WHERE (run_id IS NOT NULL);
CREATE INDEX tasks_status ON tasks USING btree (status, id);
CREATE INDEX tasks_timers ON tasks USING btree (ready_at) WHERE (ready_at > 0);
CREATE INDEX tasks_type ON tasks USING btree (type, id);
ALTER TABLE ONLY dependencies
    ADD CONSTRAINT dependencies_needs_id_fkey FOREIGN KEY (needs_id) REFERENCES tasks(id);
ALTER TABLE ONLY dependencies
    ADD CONSTRAINT dependencies_task_id_fkey FOREIGN KEY (task_id) REFERENCES tasks(id);
ALTER TABLE ONLY holds
    ADD CONSTRAINT holds_approval_id_fkey FOREIGN KEY (approval_id) REFERENCES approvals(id);
ALTER TABLE ONLY leases
    ADD CONSTRAINT leases_task_id_fkey FOREIGN KEY (task_id) REFERENCES tasks(id);
ALTER TABLE ONLY steps
    ADD CONSTRAINT steps_run_id_fkey FOREIGN KEY (run_id) REFERENCES runs(id);
ALTER TABLE ONLY steps
    ADD CONSTRAINT steps_task_id_fkey FOREIGN KEY (task_id) REFERENCES tasks(id);
