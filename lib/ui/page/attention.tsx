import type { JSX } from "preact";
import { count } from "../../util/strings.ts";
import type { AlertGroup, Overview } from "../views.ts";
import { CommandLine, PlaceLink, Section, Words } from "./parts.tsx";

const NOUNS = { cluster: "cluster", blueprint: "Blueprint", release: "release" };

export function Attention({ overview: { alerts, hubs, clusters, releases } }: { overview: Overview }): JSX.Element {
  const cards = (needsPerson: boolean): JSX.Element[] =>
    alerts
      .filter((each) => each.needsPerson === needsPerson)
      .map((each) => <Card key={each.id} alert={each} withHub={hubs.length > 1} />);
  const [urgent, underWay] = [cards(true), cards(false)];
  const isSure = hubs.every(({ isLoading, trouble }) => !isLoading && !trouble);
  const seen = `${count(clusters.length, "cluster")} and ${count(releases.length, "other release")}`;
  return (
    <>
      <h1>Needs a person</h1>
      {urgent.length > 0 ? (
        urgent
      ) : (
        <p class="calm">{isSure ? `✓ Nothing, among ${seen}.` : "Nothing that is known so far."}</p>
      )}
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
          <a href={`#/${places[0]?.view === "release" ? "releases" : "fleet"}${needsPerson ? "?phase=Unhealthy" : ""}`}>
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
