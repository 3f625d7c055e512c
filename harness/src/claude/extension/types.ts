// The part of Claude Code's interface for mods that ours uses.

export interface Engine {
  clock: { after(ms: number, then: () => void): unknown };
  env: { set(name: string, value: string | undefined): Promise<unknown> };
  process: {
    close(child: { token: unknown }): Promise<unknown>;
    hookEnv(): Promise<Record<string, string>>;
    open(request: { argv: string[] }): Promise<{ token: unknown }>;
    read(child: { token: unknown }): Promise<{ stream?: string; text?: string; exit?: unknown }>;
    run(argv: string[], init: { stdin: string; timeoutMs: number }): Promise<{ stdout: string }>;
    send(piece: { token: unknown; text: string }): Promise<void>;
  };
  session: {
    id(): Promise<string>;
    version(): Promise<{ version: string }>;
  };
  tool: {
    call(input: { tool: string; task_id: string }): Promise<{ deny?: string; isError?: true }>;
  };
}

export interface Settings {
  allowManagedHooksOnly?: boolean;
  disableAllHooks?: boolean;
  hooks?: Record<string, { matcher?: string; hooks: { command?: string }[] }[]>;
}

/** The fields of all the events. Those in snake case are as in a hook's payload. */
export interface Event {
  agentId?: string;
  agent_id?: string;
  agent_type?: string;
  context_window?: unknown;
  cwd?: string;
  input?: unknown;
  model?: string;
  rateLimits?: unknown[];
  session_id?: string;
  source?: string;
  tool?: string;
  tool_use_id?: string;
  transcript_path?: string;
}

/** The fields of all the events' results. */
interface Result {
  additionalContext?: string[];
  decision?: string;
  preventContinuation?: true;
  reason?: string;
  stopReason?: string;
  text?: string;
  value?: Settings;
}

type Next = ((event: Event) => Promise<Result>) & { origin: { plugin: string } };
type Hook = ($: Engine, event: Event, next: Next) => Promise<Result>;

export interface On {
  (event: string, hook: Hook): void;
  (event: string, matcher: object, hook: Hook): void;
}
