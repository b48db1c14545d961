/** A transcript as a timeline: each call once, with its questions, its result and its subagent. */

/** @param {Entry[]} entries @returns {Step[]} */
export function stepsOf(entries) {
  const timeline = new Timeline();
  for (const entry of entries) timeline.add(entry);
  return timeline.steps;
}

/** Every step, those of subagents included. @param {Step[]} steps @returns {Step[]} */
export function flattened(steps) {
  return steps.flatMap((step) => [step, ...flattened(step.steps)]);
}

class Timeline {
  /** @type {Step[]} */
  steps = [];
  /** Calls and questions. @type {Map<string, Step>} */
  #byId = new Map();
  /** The latest call that set each subagent to work. @type {Map<string, Step>} */
  #bySubagent = new Map();
  #count = 0;
  #hasReplied = false;

  /** @param {Entry} entry */
  add(entry) {
    const known = this.#byId.get(entry.id);
    if (entry.type === "call") this.#addCall(entry, known);
    else if (known && entry.type === "question") known.entry = entry;
    else if (known) known.outcome = entry;
    else if (entry.type === "end") this.#addEnd(entry);
    else if (entry.type !== "result") this.#append(entry);
  }

  /** A call is recorded again after each answer. @param {Entry} entry @param {Step} [known] */
  #addCall(entry, known) {
    const step = known ?? this.#append(entry);
    if (step.entry.verdict !== entry.verdict) step.outcome = undefined;
    step.entry = entry;
    const subagent = entry.arguments?.subagent_type;
    if (entry.tool === "Agent" && typeof subagent === "string")
      this.#bySubagent.set(subagent, step);

    const question = this.#byId.get(entry.question ?? "");
    if (question && !step.questions.includes(question)) {
      step.questions.push(question);
      const place = this.steps.lastIndexOf(question);
      if (place >= 0) this.steps.splice(place, 1);
    }
  }

  /** An ending is shown only if it tells something new. @param {Entry} entry */
  #addEnd(entry) {
    if (entry.status === "done" && entry.data === undefined) {
      if (entry.text && !this.#hasReplied) this.#append({ ...entry, type: "reply" });
    } else if (entry.status !== "parked") {
      this.#append(entry);
    }
    this.#hasReplied = false;
  }

  /** @param {Entry} entry */
  #append(entry) {
    /** @type {Step} */
    const step = { key: this.#count++, entry, time: entry.time, questions: [], steps: [] };
    const parent = this.#bySubagent.get(entry.subagent ?? "");
    (parent ?? this).steps.push(step);
    if (entry.id) this.#byId.set(entry.id, step);
    if (entry.type === "reply" && !entry.subagent) this.#hasReplied = true;
    return step;
  }
}
