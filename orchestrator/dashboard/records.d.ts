// What the page reads of the daemon's answers, for scripts/lint. docs/tools.md has all of each.

type Usage = { inputTokens?: number; outputTokens?: number; usd?: number; unknown?: boolean };
type Failure = { kind: string; message: string };
type Times = { setup?: number; work?: number; checks?: number };
type Attempt = { number: number; runtime?: string; recheck?: boolean; startedAt: string; endedAt?: string; outcome?: string; error?: Failure; usage?: Usage; times?: Times; warnings?: string[] };
type Check = { command: string; passed: boolean; result: { stdout: string; stderr: string; statusCode: number; duration: number } };
type LeftOut = { name: string; reason: string; keptAt?: string };
type Landing = { commit: string; branch: string; alreadyThere?: boolean; revertedBy?: string };
type Changes = { branch?: string; commit: string; from: string; files: string[]; merged: boolean; landed?: Landing; leftOut?: LeftOut[] };
type FileDiff = { path: string; oldPath?: string; status: string; added: number; removed: number; binary?: boolean };
type Finding = { id: string; message: string; tests?: string[]; files?: string[]; patch?: string; standing?: string };
type Evidence = {
  summary: string; flaky?: string[]; baseFailures?: { name: string; message?: string; stopsTests?: boolean; accepted?: boolean }[]; findings?: Finding[];
  noChange?: boolean;
  baseUnknown?: string; edited?: string[]; review?: { runtime: string; verdict: string; text: string };
};
type Held = { taskId: string; approvalId: string; reason: string; question?: Question };
type Question = { text: string; options?: string[] };
type Message = { kind: string; text: string; by: string; at: string };
type Try = { runtime: string; taskId?: string; rank?: number; summary?: string; chosen?: boolean };
type PullRequest = { number?: number; url?: string; state: string };
type Source = { file?: string; issue?: number; url?: string };
type HeldWork = { name: string; reason: string; mergesInto?: string; byPullRequest?: boolean; evidence: Evidence; agentSays?: string };

type Task = {
  id: string; revision?: string; title?: string; name?: string; description: string; command?: string; status: string; dependencies: string[];
  assignedAgent?: string; waitingOn?: string; message?: string; progress: number; attempts: Attempt[];
  output?: { text: string }; error?: Failure; verify?: string[]; verified: boolean; checks: Check[]; changes?: Changes;
  usage?: Usage; parentId?: string; runId?: string; createdBy: string; createdAt: string; completedAt?: string; duration?: number; allowFailure?: boolean;
  evidence?: Evidence; held?: Held; pullRequest?: PullRequest; reverts?: string;
  question?: Question; messages?: Message[]; tries?: Try[]; tryOf?: string; source?: Source;
};
type Step = { step: string; taskId: string; status: string };
type Run = { id: string; name: string; status: string; error?: string; progress: number; usage?: Usage; tasks?: Step[]; createdAt: string; completedAt?: string };
type Agent = { id: string; name: string; type: string; runtime: string; model?: string; status: string; pausedUntil?: string; usage?: Usage; budget?: { usd?: number; tokens?: number }; runId?: string };
type Hold = { taskId: string; name: string; kind: string; reason: string; runId?: string; agentIds: string[] };
type Workflow = { name: string; path: string; description?: string; steps: number; error?: string };
type Plan = { name: string; steps: { step: string; command?: string; description?: string }[]; variables?: Record<string, unknown> };
type Approval = {
  id: string; kind: string; subject: string; arguments: Record<string, unknown>; requestedBy: string; taskId?: string;
  status: string; createdAt: string; expiresAt?: string; decidedAt?: string; decidedBy?: string; reason?: string; unused?: boolean;
};
type Entry = {
  id: string; namespace: string; key?: string; type: string; content: string; context?: object; tags: string[];
  taskId?: string; parentId?: string; version: number; timestamp: string; expiresAt?: string;
};
type Tool = {
  name: string; server: string; description: string; level: string;
  inputSchema?: { required?: string[]; properties?: Record<string, { type?: string | string[]; description?: string }> };
};
type Need = { kind: string; name: string; reason: string; taskId?: string; revision?: string; approvalId?: string; options?: string[] };
type Upstream = { id: string; state: string; tools: number; error?: string };
type Status = { tasks: Record<string, number>; today: Usage; usage: Usage; attention: Need[]; attentionTotal: number; approvals: number; servers: Upstream[]; warnings: string[] };
type ReportItem = {
  taskId: string; title: string; outcome: string; verified: boolean; evidence?: string; reason?: string; warnings?: string[]; commit?: string; branch?: string;
  pullRequest?: PullRequest; source?: Source; attempts: number; duration: number; usage?: Usage;
};
type WorkReport = {
  needsYou: Need[]; needsYouTotal: number; since: string; until: string; items: ReportItem[];
  totals: { tasks: number; outcomes: Record<string, number>; verified: number; duration: number; usage: Usage };
};
type Backlog = {
  items: { name: string; line: number; after?: number[]; new: boolean; status?: string }[];
  created: number; ticked: number; budget?: { usd?: number }; spent?: { usd?: number }; warnings: string[];
};
type Day = { day: string; usage: Usage };

/** The result of each method that the page calls. */
type Results = {
  "system/info": { root: string; runtimes: string[]; defaultRuntime: string };
  "system/report": WorkReport;
  "system/status": Status;
  "system/spending": { days: Day[] };
  "system/holds": { holds: Hold[] };
  "tasks/list": { tasks: Task[]; total: number };
  "tasks/status": { task: Task };
  "tasks/diff": { base: string; files: FileDiff[]; total: number; patch?: string; truncated?: boolean };
  "tasks/logs": { text: string; cursor: string; more: boolean };
  "tasks/create": { taskId: string; warnings: string[] };
  "tasks/cancel": { reason: string };
  "tasks/import": Backlog;
  "tasks/answer": unknown;
  "tasks/tell": unknown;
  "tasks/undismiss": unknown;
  "tasks/assign": unknown;
  "tasks/retry": unknown;
  "tasks/recheck": unknown;
  "tasks/merge": unknown;
  "tasks/revert": { task: Task; builtOn: { taskId: string; name: string }[]; warnings: string[] };
  "workflow/status": { run: Run; runs: Run[]; total: number };
  "workflow/list": { workflows: Workflow[] };
  "workflow/execute": { runId: string; plan: Plan; warnings: string[] };
  "workflow/cancel": unknown;
  "workflow/retry": unknown;
  "agents/list": { agents: Agent[]; total: number };
  "agents/info": { agent: Agent };
  "approvals/list": { approvals: Approval[]; total: number };
  "approvals/decide": unknown;
  "memory/query": { entries: Entry[]; total: number };
  "tools/search": { tools: Tool[]; total: number };
};

type Paged = { [Method in keyof Results]: Results[Method] extends { total: number } ? Method : never }[keyof Results];

/** A description of an element. A string is always text. */
type Shape = { tag: string; props: Props; children: (Shape | string)[] };
type Props = {
  mounted?: (element: Element) => unknown;
  [handler: `on${string}`]: ((event: Event) => unknown) | undefined;
  [attribute: string]: unknown;
};
type Content = Shape | string | number | false | null | undefined | Content[];

/** One screen. load fetches what draw shows, and is called again when something changes. */
type View = {
  title(): string;
  load(status: Status): Promise<void>;
  draw(status: Status): Content;
  /** The families of events that it is loaded again for. Without it, all. */
  follows?: string[];
  /** Milliseconds until it should be loaded again although no event comes, or 0. */
  poll?(): number;
};
