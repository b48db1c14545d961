// What the server sends, as far as the page uses it. /openapi.json has the whole of each shape.

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
type Fields = Record<string, Json>;

interface Identity {
  name: string | null;
  can: ("read" | "run" | "answer")[];
  has_jobs: boolean;
}

interface Agent {
  name: string;
  description: string;
}

interface AgentDetail extends Agent {
  settings: { project: string; mode: string; model: string; max_budget_usd: number | null };
  commands: Record<string, string>;
}

interface Schema {
  type?: string | string[];
  enum?: Json[];
  description?: string;
  properties?: Record<string, Schema>;
}

interface Question {
  id: string;
  kind: string;
  title: string;
  detail: string;
  options: string[];
  multiple: boolean;
  subagent: string | null;
  tool: string | null;
  arguments: Fields | null;
  schema: Schema | null;
  asked: string | null;
  expires: string | null;
}

interface Run {
  run: string;
  agent: string;
  status: string;
  title: string;
  updated: string;
  usage: { cost_usd: number; input_tokens: number; output_tokens: number };
  question: Question | null;
  is_answered: boolean;
  owner: string | null;
  forked_from: string | null;
  error: string | null;
}

interface RunDetail extends Run {
  mode: string | null;
  model: string | null;
  live: {
    models: string[];
    context_tokens: number;
    context_window: number | null;
    mcp_servers: Record<string, boolean>;
  } | null;
  after: number;
}

interface WaitingRun extends Run {
  question: Question;
  lead: { prompt: string; calls: string[]; reply: string };
}

interface Inbox {
  runs: WaitingRun[];
  total: number;
  missing: string[];
}

/** A line of a transcript. Which fields it has depends on its type, and on its age. */
interface Entry {
  type: string;
  time: string;
  id: string;
  text: string;
  subagent?: string;
  typed?: string;
  attachments?: string[];
  images?: string[];
  tool?: string;
  label?: string;
  arguments?: Fields;
  verdict?: string;
  reason?: string;
  decided_by?: string;
  question?: string;
  status?: string;
  summary?: string;
  diff?: string;
  kind?: string;
  title?: string;
  detail?: string;
  meaning?: string;
  option?: string;
  words?: string;
  by?: string;
  answered?: string;
  level?: string;
  restored?: string[];
  error?: string;
  data?: Json;
}

/** One item of a timeline: an entry, with the later ones that belong to it. */
interface Step {
  key: number;
  entry: Entry;
  /** When it was first recorded. */
  time: string;
  /** A call's result, or a question's answer. */
  outcome?: Entry;
  questions: Step[];
  /** What a subagent did. */
  steps: Step[];
}

interface RunFiles {
  files: { path: string; size: number }[];
  total: number;
  undo: string[];
}

interface Job {
  id: string;
  agent: string;
  prompt: string;
  status: string;
  created: string;
  run: string | null;
  schedule: string | null;
  cost_usd: number;
  error: string | null;
}

interface Schedule {
  name: string;
  agent: string;
  prompt: string;
  when: string;
  next: string | null;
  is_paused: boolean;
  problem: string | null;
}

interface ProjectReport {
  runs: Record<string, number>;
  cost_usd: number;
  by_agent: Record<string, number>;
  by_day_and_agent: Record<string, Record<string, number>>;
  budgets: { agent: string | null; limit_usd: number; spent_usd: number }[];
  waiting: Run[];
  failures: Run[];
  denials: { run: string; agent: string; tool: string; reason: string; time: string }[];
  changed_files: { run: string; agent: string; path: string }[];
  undelivered: { destination: string | null; error: string | null; title: string }[];
  warnings: string[];
  missing: string[];
}

/** The fields of a request that sends a message. */
interface Message {
  prompt: string;
  is_command: boolean;
  attachments: { name: string; content: string }[];
}

/** A slash command of the page's own. What it returns is shown under the message box. */
interface Command {
  help: string;
  run(argument: string, send: (prompt: string) => Promise<void>): Promise<unknown> | unknown;
}
