"use strict";

const view = document.getElementById("view");
const trouble = document.getElementById("trouble");
const POLL_MS = 700;
// A question that has only just appeared cannot be what a click was aimed at.
const SETTLING_MS = 600;
let refresh = async () => {};
let troubleIsPolling = false;

// The only way that anything reaches the page. A string child is always a text node.
function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// Characters that would reorder or hide what a person is approving are spelt out.
const inert = (text) =>
  String(text).replace(/[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]/g,
    (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

async function api(path, body) {
  const response = await fetch("/v1" + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: "Bearer " + sessionStorage.token, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.status === 401) {
    delete sessionStorage.token;
    route();
  }
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

const acting = (action) => async (event) => {
  event.preventDefault();
  troubleIsPolling = false;
  try {
    trouble.textContent = "";
    await action(event);
  } catch (error) {
    trouble.textContent = error.message;
  }
};

// Keeps the elements whose key is unchanged, so that a refresh disturbs no focus or typing.
function reconcile(parent, items, keyOf, draw) {
  const keys = items.map(keyOf);
  for (const child of [...parent.children]) if (!keys.includes(child.key)) child.remove();
  keys.forEach((key, index) => {
    if (parent.children[index]?.key === key) return;
    const kept = [...parent.children].find((child) => child.key === key);
    parent.insertBefore(kept ?? Object.assign(draw(items[index]), { key }), parent.children[index] ?? null);
  });
}

const linkTo = (run) => "#/runs/" + encodeURIComponent(run.run);
const facts = (run) => [
  `${run.agent} · `,
  h("span", { className: run.status }, run.status.replace("_", " ")),
  ` · $${run.usage.cost_usd.toFixed(4)} · ${new Date(run.updated).toLocaleString()}`,
];

function preview(detail) {
  let inDiff = false;
  return h("pre", {}, inert(detail).split("\n").map((line) => {
    inDiff ||= line.startsWith("@@ ");
    return h("span", { className: (inDiff && { "+": "added", "-": "removed" }[line[0]]) || "" }, line + "\n");
  }));
}

function questionCard(run) {
  const { id, title, detail, options, kind, multiple, subagent } = run.question;
  const reply = (picked, words) => api(`/runs/${encodeURIComponent(run.run)}/answer`, { question: id, picked, words });
  const isChoice = kind === "choice";
  const label = isChoice ? "Your own answer" : "Or say why not";
  const words = h("input", { type: "text", placeholder: label, ariaLabel: label });
  const boxes = multiple ? options.map(() => h("input", { type: "checkbox" })) : [];
  const send = acting(async () => {
    const ticked = boxes.flatMap((box, i) => (box.checked ? [i + 1] : []));
    if (ticked.length || words.value.trim()) await reply(ticked, words.value);
  });
  const buttons = multiple ? [] : options.map((option, index) =>
    h("button", { type: "button", disabled: true, onclick: acting(() => reply([index + 1], words.value)) }, inert(option)));
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), SETTLING_MS);
  return h("form", { className: "card question", onsubmit: send },
    h("h2", {}, inert(title)),
    h("p", { className: "muted" }, run.agent, subagent && ` (${subagent})`, " · ", h("a", { href: linkTo(run) }, run.title || run.run)),
    detail && preview(detail),
    boxes.map((box, index) => h("label", {}, box, " ", inert(options[index]))),
    h("div", { className: "row" }, buttons),
    h("div", { className: "row" }, words, h("button", {}, isChoice ? "Answer" : "Refuse")));
}

function listView(title, nothing, fetchItems, keyOf, draw) {
  const list = h("div"), empty = h("p", { className: "muted", hidden: true }, nothing);
  view.append(h("h1", {}, title), empty, list);
  return async (waiting) => {
    const items = await fetchItems(waiting);
    empty.hidden = items.length > 0;
    reconcile(list, items, keyOf, draw);
  };
}

// Oldest first, so that a new question never moves the others from under the pointer.
const inboxView = () =>
  listView("Inbox", "Nothing is waiting for you.", (waiting) => waiting.reverse(), (run) => run.question.id, questionCard);

const runsView = () =>
  listView("Runs", "There are no runs yet.", () => api("/runs?limit=100"), (run) => run.run + run.status + run.updated,
    (run) => h("a", { className: "card", href: linkTo(run) }, h("h2", {}, run.title || run.run), h("p", { className: "muted" }, facts(run))));

function composer(submit, ...more) {
  const text = h("textarea", { rows: 3, required: true });
  const form = h("form", { onsubmit: acting(async () => { await submit(text.value); text.value = ""; }) },
    h("label", {}, "Message", text), h("div", { className: "row" }, h("button", {}, "Send"), more));
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  return form;
}

function chatView() {
  const agent = h("select");
  view.append(h("h1", {}, "New chat"), h("label", {}, "Agent", agent), composer(async (prompt) => {
    location.hash = linkTo(await api("/runs", { agent: agent.value, prompt }));
  }));
  return async () => {
    if (agent.length) return;
    const agents = await api("/agents");
    agent.replaceChildren(...agents.map(({ name, description }) => h("option", { value: name }, `${name}: ${description}`)));
  };
}

function describeAnswer({ meaning, text, arguments: changes, by }) {
  const changed = Object.entries(changes ?? {}).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const said = [meaning ?? text, ...changed].join(", ");
  return by ? `Answered: ${said} (${by})` : `Answered: ${said}`;
}

function timelineItem(entry, calls) {
  const item = (className, ...children) =>
    h("li", { className: className + (entry.subagent ? " subagent" : "") }, ...children);
  const who = entry.subagent ? `${entry.subagent}: ` : "";
  switch (entry.type) {
    case "prompt": return item("prompt", entry.text);
    case "reply": return item(entry.subagent ? "muted" : "reply", who + entry.text);
    case "question": return item("muted", "Asked: " + entry.title);
    case "answer": return item("muted", inert(describeAnswer(entry)));
    case "notice": return item("muted", entry.text);
    case "end": return entry.status !== "done" && item(entry.status, `${entry.status} ${entry.error ?? ""}`);
    case "call": {
      const verdict = { allow: "allowed", deny: "refused", park: "parked" }[entry.verdict] ?? entry.verdict;
      calls.set(entry.id, h("details", {},
        h("summary", {}, inert(who + entry.label), " ", h("span", { className: entry.verdict === "allow" ? "ok" : entry.verdict }, verdict)),
        h("pre", {}, inert(JSON.stringify(entry.arguments, null, 2)))));
      return item("call", calls.get(entry.id));
    }
    case "result":
      calls.get(entry.id)?.append(h("pre", { className: entry.status === "ok" ? "" : entry.status }, entry.text));
      if (entry.status === "error") calls.get(entry.id)?.firstChild.append(" ", h("span", { className: "error" }, "failed"));
  }
  return null;
}

function runView(id) {
  const path = "/runs/" + id, calls = new Map();
  const title = h("h1"), state = h("p", { className: "muted" }), asking = h("div");
  const timeline = h("ol", { ariaLive: "polite" });
  const stop = h("button", { type: "button", hidden: true, onclick: acting(() => api(path + "/interrupt", {})) }, "Interrupt");
  view.append(title, state, timeline, asking, composer((prompt) => api(path + "/messages", { prompt }), stop));
  let after = 0;
  return async () => {
    const [run, batch] = await Promise.all([api(path), api(`${path}/transcript?after=${after}`)]);
    const wasAtEnd = innerHeight + scrollY >= document.body.scrollHeight - 40;
    after = batch.after;
    title.textContent = run.title || run.run;
    state.replaceChildren(...facts(run));
    stop.hidden = run.status !== "running";
    timeline.append(...batch.entries.map((entry) => timelineItem(entry, calls)).filter(Boolean));
    reconcile(asking, run.question && !run.is_answered ? [run] : [], () => run.question.id, questionCard);
    if (wasAtEnd && batch.entries.length) scrollTo(0, document.body.scrollHeight);
  };
}

function signInView() {
  const token = h("input", { type: "password", required: true });
  const submit = acting(() => { sessionStorage.token = token.value.trim(); route(); });
  view.append(h("form", { onsubmit: submit }, h("h1", {}, "Sign in"),
    h("label", {}, "The token that agentkit serve showed, or AGENTKIT_TOKEN", token), h("div", { className: "row" }, h("button", {}, "Sign in"))));
  return async () => {};
}

function route() {
  // A fragment never reaches a server or its logs. It is taken out of the history too.
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/inbox");
  }
  const [, name = "inbox", id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === "#/" + name ? "page" : null;
  view.replaceChildren();
  const views = { runs: id ? () => runView(id) : runsView, chat: chatView };
  refresh = (sessionStorage.token ? views[name] ?? inboxView : signInView)();
  view.focus({ preventScroll: true });
}

async function poll() {
  try {
    if (sessionStorage.token) {
      const waiting = (await api("/runs?waiting=1&limit=200")).filter((run) => run.question);
      document.getElementById("waiting").textContent = waiting.length || "";
      document.title = waiting.length ? `(${waiting.length}) agentkit` : "agentkit";
      await refresh(waiting);
      if (troubleIsPolling) trouble.textContent = "";
    }
  } catch (error) {
    trouble.textContent = error.message;
    troubleIsPolling = true;
  }
  setTimeout(poll, POLL_MS);
}

addEventListener("hashchange", route);
route();
poll();
