import { type JSX, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { HubState, Overview } from "../views.ts";
import { Attention } from "./attention.tsx";
import { Detail } from "./details.tsx";
import { Blueprints, Grid, Releases } from "./lists.tsx";
import { useLive } from "./live.ts";
import { Words } from "./parts.tsx";
import { type Route, useRoute } from "./route.ts";
import { useKeptScroll } from "./scroll.ts";

const OVERVIEW_DEADLINE_MS = 5000;
const TABS = { "": "Needs a person", fleet: "Fleet", blueprints: "Blueprints", releases: "Other releases" };

function View({ route, overview, isStale }: { route: Route; overview: Overview; isStale: boolean }): JSX.Element {
  const { view, place } = route;
  if (place && ["cluster", "blueprint", "release"].includes(view))
    return <Detail place={place} isLoading={overview.hubs.some((hub) => hub.isLoading)} />;
  if (view === "fleet") return <Grid route={route} overview={overview} />;
  if (view === "blueprints") return <Blueprints route={route} overview={overview} />;
  if (view === "releases") return <Releases route={route} overview={overview} />;
  return view ? <h1>There is no such page</h1> : <Attention overview={overview} isStale={isStale} />;
}

function troubleOf({ name, trouble, absence }: HubState): string[] {
  const text = trouble ?? (absence?.isSure ? absence.message : undefined);
  return text ? [`${name}: ${text}`] : [];
}

function App(): JSX.Element {
  const route = useRoute();
  const { data: overview, failure } = useLive<Overview>("api/overview", 1000, OVERVIEW_DEADLINE_MS);
  const urgent = overview?.alerts.filter(({ needsPerson }) => needsPerson).length;
  const troubles = failure
    ? [`${failure.message}, since ${failure.since.toLocaleTimeString()}`]
    : (overview?.hubs.flatMap(troubleOf) ?? []);
  const isStale = troubles.length > 0;
  useKeptScroll(overview ? location.hash : "loading", useRef(new Map()).current);
  const scope = overview?.hubs[0]?.namespace;
  const isLoading = overview?.hubs.some((hub) => hub.isLoading) ?? true;

  useEffect(() => {
    document.title = `${urgent ? `(${urgent}) ` : ""}${route.place ? `${route.place.name} · ` : ""}Tender`;
  }, [urgent, route]);
  // The link that was followed is gone, and the keyboard's place with it.
  useEffect(() => {
    if (document.activeElement === document.body && location.hash)
      document.querySelector("main")?.focus({ preventScroll: true });
  }, [route.view, route.place?.name]);

  return (
    <>
      <header>
        <strong>Tender</strong>
        <nav>
          {Object.entries(TABS).map(([view, title]) => (
            <a key={view} href={`#/${view}`} aria-current={view === route.view ? "page" : undefined}>
              {title}
              {!view && !!urgent && <span class="count">{urgent}</span>}
            </a>
          ))}
        </nav>
        <output class="faint">
          {overview?.hubs.map(({ name }) => name).join(", ")} · {scope ? `namespace ${scope}` : "all namespaces"} ·{" "}
          {isStale ? "stale" : isLoading ? "loading" : "live"}
        </output>
      </header>
      {troubles.map((trouble) => (
        <p key={trouble} class="stale" role="alert">
          ▲ Stale data. <Words text={trouble} />
        </p>
      ))}
      <main tabIndex={-1} class={isStale ? "outdated" : undefined}>
        {overview && <View route={route} overview={overview} isStale={isStale} />}
      </main>
    </>
  );
}

addEventListener("keydown", (event) => {
  const filter = document.getElementById("text");
  if (event.key !== "/" || !filter || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  filter.focus();
});
render(<App />, document.body);
