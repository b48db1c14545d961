/** The page's frame: signing in, the navigation, and the screen that the address names. */

import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { follow, get } from "./lib/api.js";
import { Project, useLoaded, withValue } from "./lib/hooks.js";
import { html } from "./lib/html.js";
import { _, LANGUAGES, language, loadCatalog } from "./lib/i18n.js";
import { linkTo, useRoute } from "./lib/route.js";
import { useSignIn } from "./lib/sign_in.js";
import { remember } from "./lib/storage.js";
import { Options, Problem } from "./parts/widgets.js";
import { ChatScreen } from "./screens/chat.js";
import { InboxScreen, inboxLimit } from "./screens/inbox.js";
import { JobsScreen, SchedulesScreen } from "./screens/jobs.js";
import { OverviewScreen } from "./screens/overview.js";
import { RunScreen } from "./screens/run.js";
import { RunsScreen } from "./screens/runs.js";
import { SignInScreen } from "./screens/sign_in.js";

/** The section of the navigation that each screen belongs to. @type {Map<string, string>} */
const SECTIONS = new Map(
  Object.entries({
    runs: "runs",
    jobs: "runs",
    schedules: "runs",
    overview: "overview",
    chat: "chat",
  }),
);

function App() {
  const { me, problem, signIn, signOut } = useSignIn();
  useEffect(() => {
    if (!me) document.title = "agentkit";
  }, [me]);
  return html`
    ${
      me
        ? html`<${SignedIn} key=${me.name} me=${me} />`
        : html`
      <header><span class="brand">agentkit</span></header>
      <main>
        ${me === null ? html`<${SignInScreen} problem=${problem} signIn=${signIn} />` : html`<${Problem} text=${problem} />`}
      </main>`
    }
    <${Footer} me=${me} signOut=${signOut} />`;
}

/** @param {{me: Identity}} props */
function SignedIn({ me }) {
  const route = useRoute();
  const { change, isConnected } = useChanges();
  const section = SECTIONS.get(route.screen) ?? "inbox";
  const inboxRoute = `inbox?limit=${section === "inbox" ? inboxLimit(route.query) : 0}`;
  /** @type {import("./lib/hooks.js").Loaded<Inbox>} */
  const inbox = useLoaded(inboxRoute, () => get(inboxRoute), change);
  const waiting = useRef(0);
  waiting.current = inbox.data?.total ?? waiting.current;

  /** @type {Record<string, string>} */
  const names = {
    inbox: _("Inbox"),
    runs: _("Runs"),
    overview: _("Overview"),
    ...(me.can.includes("run") && { chat: _("New chat") }),
  };
  const title = section in names ? `${names[section]} · agentkit` : "agentkit";
  useEffect(() => {
    document.title = waiting.current ? `(${waiting.current}) ${title}` : title;
  });
  const links = Object.entries(names).map(
    ([screen, name]) => html`
      <a href=${linkTo(screen)} aria-current=${screen === section && "page"}>
        ${name}${screen === "inbox" && html`<span class="count">${waiting.current || ""}</span>`}
      </a>`,
  );
  return html`
    <header><span class="brand">agentkit</span><nav aria-label=${_("Main")}>${links}</nav></header>
    <main>
      <${Project.Provider} value=${{ me, change, isConnected }}>${screenFor(route, inbox)}<//>
      <p class="offline" role="status">${isConnected ? "" : _("No live connection. Trying again…")}</p>
    </main>`;
}

/** @param {import("./lib/route.js").Route} route @param {import("./lib/hooks.js").Loaded<Inbox>} inbox */
function screenFor({ screen, id, query }, inbox) {
  switch (screen) {
    case "runs":
      return id
        ? html`<${RunScreen} key=${id} id=${id} />`
        : html`<${RunsScreen} query=${query} />`;
    case "jobs":
      return html`<${JobsScreen} query=${query} />`;
    case "schedules":
      return html`<${SchedulesScreen} />`;
    case "overview":
      return html`<${OverviewScreen} query=${query} />`;
    case "chat":
      return html`<${ChatScreen} />`;
    default:
      return html`<${InboxScreen} inbox=${inbox} query=${query} />`;
  }
}

/** A broken socket counts as a change: only a request can tell that the token was the cause. */
function useChanges() {
  const [change, setChange] = useState(0);
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    const onEvent = () => setChange((earlier) => earlier + 1);
    /** @param {boolean} isOpen */
    function onState(isOpen) {
      setConnected(isOpen);
      if (!isOpen) onEvent();
    }
    return follow("changes", { onEvent, onState });
  }, []);
  return { change, isConnected };
}

/** @param {{me?: Identity | null, signOut(): void}} props */
function Footer({ me, signOut }) {
  /** @param {string} code */
  function setLanguage(code) {
    remember("language", code);
    location.reload();
  }
  return html`
    <footer>
      <select aria-label=${_("Language")} value=${language} onChange=${withValue(setLanguage)}>
        <${Options} options=${LANGUAGES} />
      </select>
      ${me?.name && html`<span>${_("Signed in as {name}", { name: me.name })}</span>`}
      ${me && html`<button type="button" class="quiet" onClick=${signOut}>${_("Sign out")}</button>`}
    </footer>`;
}

history.scrollRestoration = "manual";
loadCatalog().finally(() =>
  render(html`<${App} />`, document.getElementById("app") ?? document.body),
);
