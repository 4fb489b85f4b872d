import type { JSX } from "preact";
import type { Phase } from "../../api/status.ts";
import { count } from "../../util/strings.ts";
import type { AlertGroup, Overview } from "../views.ts";
import { CommandLine, PlaceLink, Section, Words } from "./parts.tsx";

const NOUNS = { cluster: "cluster", blueprint: "Blueprint", release: "release" };

/** The all-clear needs fresh data in which everything is Available. */
function Calm({ overview, isStale }: { overview: Overview; isStale: boolean }): JSX.Element {
  const { alerts, hubs, clusters, blueprints, releases } = overview;
  if (isStale || hubs.some(({ isLoading }) => isLoading)) return <p class="calm">Nothing that is known so far.</p>;
  const unready = (rows: { phase: Phase }[], noun: string): string[] => {
    const amount = rows.filter(({ phase }) => phase !== "Available").length;
    return amount > 0 ? [`Not Available: ${count(amount, noun)}.`] : [];
  };
  const doubts = [
    ...unready(clusters, "cluster"),
    ...unready(blueprints, "Blueprint"),
    ...unready(releases, "other release"),
    ...new Set(hubs.flatMap(({ absence }) => absence?.message ?? [])),
  ];
  const seen = `${count(clusters.length, "cluster")} and ${count(releases.length, "other release")}`;
  const isClear = doubts.length + alerts.length === 0;
  return <p class="calm">{isClear ? `✓ Nothing, among ${seen}.` : `Nobody is needed so far. ${doubts.join(" ")}`}</p>;
}

export function Attention({ overview, isStale }: { overview: Overview; isStale: boolean }): JSX.Element {
  const { alerts, hubs } = overview;
  const cards = (needsPerson: boolean): JSX.Element[] =>
    alerts
      .filter((each) => each.needsPerson === needsPerson)
      .map((each) => <Card key={each.id} alert={each} withHub={hubs.length > 1} />);
  const [urgent, underWay] = [cards(true), cards(false)];
  return (
    <>
      <h1>Needs a person</h1>
      {urgent.length > 0 ? urgent : <Calm overview={overview} isStale={isStale} />}
      {underWay.length > 0 && <Section title="Under way, or waiting">{underWay}</Section>}
    </>
  );
}

function Card({ alert, withHub }: { alert: AlertGroup; withHub: boolean }): JSX.Element {
  const { cause, addon, summary, advice, command, places, blocked, needsPerson } = alert;
  return (
    <article class={`card ${needsPerson ? "Unhealthy" : "Progressing"}`}>
      <h3>
        {cause}
        {addon && ` in ${addon}`}{" "}
        <span class="faint">
          {count(alert.count, NOUNS[places[0]?.view ?? "cluster"])}
          {blocked > 0 && `, with ${blocked} more waiting behind`}
        </span>
      </h3>
      <p class="places">
        {places.map((place) => (
          <PlaceLink key={JSON.stringify(place)} place={place} withHub={withHub} />
        ))}
        {alert.count > places.length && (
          <a href={`#/${places[0]?.view === "release" ? "releases" : "fleet"}?${new URLSearchParams({ cause })}`}>
            and {alert.count - places.length} more
          </a>
        )}
      </p>
      <p>
        {alert.count > 1 && <span class="faint">{places[0]?.name}: </span>}
        <Words text={summary} />
      </p>
      {advice && (
        <p>
          <Words text={advice} />
        </p>
      )}
      {needsPerson && <CommandLine command={command} />}
    </article>
  );
}
