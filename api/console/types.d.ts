// The parts of the REST API that the console reads, and what browsers have that TypeScript does not know yet.

interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
}

declare namespace API {
  interface Loaded<T> { data?: T; error?: unknown }
  interface PageProps { me: User; id: string }
  interface Column<T> { name: string; head?: unknown; kind?: string; sorted?: string; cell: (row: T) => unknown }

  interface Page<T> { items: T[]; next: string | null }
  interface Event { id: number; type: string; data: any }
  interface Schema {
    type?: string; title?: string; description?: string; format?: string; default?: unknown; enum?: unknown[];
    properties?: Record<string, Schema>; required?: string[]; items?: Schema;
  }

  interface User { id: string; roles: string[]; namespaces: string[]; disabled: boolean }
  interface Key { id: string; name: string; scope: Record<string, string[]>; revoked: boolean; created_at: string }

  interface Task {
    id: string; status: string; reason?: string; route: string; requester: string; namespace: string; input?: string; skill?: string;
    output: string; error?: { message: string; retryable: boolean }; calls?: Record<string, number>; last_event_id: number;
    usage: { model_calls: number; input_tokens: number; output_tokens: number }; created_at: string; ended_at?: string;
  }
  interface Step {
    round: number; id: string; kind: string; tool?: string; parent?: string; after: string[]; status: string;
    calls?: Record<string, number>; items?: number; left_out?: number; error?: string;
  }
  interface Call { id: string; tool: string; args: unknown; status: string; note?: string }

  interface Request {
    id: string; task_id: string; kind: "confirm" | "approve" | "reconcile" | "input"; status: string; requester: string; roles: string[];
    digest: string; summary: string; calls: Line[]; totals?: Total[]; left_out?: LeftOut[]; schema?: Schema; quorum: number;
    votes: { voter: string; decision: string; comment?: string; skip?: string[]; at: string }[]; created_at: string; expires_at: string | null;
  }
  interface Line {
    id: string; tool: string; risk: string; args: Record<string, unknown>; show?: Record<string, unknown>; undoes?: string;
    amount?: string; currency?: string; origins?: Record<string, string>; warnings?: string[];
  }
  interface Total { tool: string; currency: string; amount: string; calls: number }
  interface LeftOut { step: string; when: string; count: number; items: string[] }

  interface Session { session_id: string; summary: string; updated_at: string }
  interface Conversation { messages: Message[]; next: string | null }
  interface Message { n: number; role: string; kind: string; content: string; time: string; task_id?: string; request_id?: string }

  interface Skill {
    name: string; version: number; description: string; status: string; learned: boolean; namespace: string; tools?: string[];
    reason?: string; phrasings?: string[]; params?: Record<string, Schema>; plan?: object; published_by: string; published_at: string; installs?: Install[];
  }
  interface Report {
    name: string; namespace: string; versions: { version: number; status: string; reason?: string }[]; saved: Task["usage"];
    days: { day: string; saved: Task["usage"] }[];
    evidence: { examples: number; predicted: number; mispredictions: number; tasks?: string[] };
    replays: { succeeded: number; handed_over: number; failed: number; marked_wrong: number };
  }
  interface Job { skill: string; namespace: string }
  interface List { rows: unknown; count: number; notes?: string[] }
  interface Install { role: string; namespace: string; version: number }

  interface Schedule {
    id: string; name: string; owner: string; namespace: string; cron: string; time_zone: string; skill?: string; plan?: object;
    params?: object; confirmed: boolean; paused_by?: string; next_runs: string[]; last_run?: Run;
  }
  interface Run { id: string; due: string; times: number; status: string; task_id?: string; task_status?: string; reason?: string }

  interface Degradation { kill_switches: Switch[]; sources: Source[] }
  interface Switch { source?: string; namespace: string; by: string; since: string }
  interface Source { name: string; unhealthy: boolean; consecutive_failures: number; last_error: string; protocol?: string; broken_tools?: string[] }
  interface Tool { name: string; risk: string; state: string; pin: string; diff?: string }

  type Limit = "daily_token_budget" | "daily_tool_calls" | "max_concurrent_sessions" | "max_tool_rounds";
  interface Quota extends Partial<Record<Limit, number>> { namespace: string; used_today: { tokens: number; tool_calls: number }; active_tasks: number }

  interface AuditEvent { id: number; at: string; actor: string; action: string; task_id?: string; tool?: string }
  interface LogReport { ok: boolean; events: number; seals: number; problems?: { message: string; acknowledged?: { by: string; reason: string } }[] }
}
