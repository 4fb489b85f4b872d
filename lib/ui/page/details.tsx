// The pages of one cluster, one Blueprint and one release.
import type { JSX } from "preact";
import type { PhaseStatus } from "../../api/status.ts";
import { count } from "../../util/strings.ts";
import type { BlueprintView, ClusterView, Place, ReleaseView, StageView } from "../views.ts";
import { Graph } from "./graph.tsx";
import { useLive } from "./live.ts";
import { Badge, CommandLine, Head, PlaceLink, Section, Words } from "./parts.tsx";
import { hrefOf } from "./route.ts";

const TITLES = { cluster: "Cluster", blueprint: "Blueprint", release: "Release" };

export function Detail({ place, isLoading }: { place: Place; isLoading: boolean }): JSX.Element {
  const { data, failure } = useLive<PhaseStatus | null>(`api/detail?${new URLSearchParams({ ...place })}`, 2000);
  return (
    <>
      <h1>
        <span class="faint">{`${TITLES[place.view]} ${place.namespace}/`}</span>
        {place.name} {data && <Badge phase={data.phase} />}
      </h1>
      {failure && (
        <p class="stale" role="alert">
          This is not up to date: <Words text={failure.message} />
        </p>
      )}
      {!data && !failure && (data === undefined || isLoading) && <p class="faint">Loading…</p>}
      {data === null && !isLoading && <p>{`There is no such ${place.view} on ${place.hub}.`}</p>}
      {data && (
        <p class="lead">
          {data.reason !== data.phase && <b>{data.reason}: </b>}
          <Words text={data.message} />
        </p>
      )}
      {data && place.view === "cluster" && <Cluster view={data as ClusterView} />}
      {data && place.view === "blueprint" && <Blueprint view={data as BlueprintView} />}
      {data && place.view === "release" && <Release view={data as ReleaseView} />}
    </>
  );
}

function Cluster({ view: { labels, graph, addons } }: { view: ClusterView }): JSX.Element {
  return (
    <>
      <p class="places">
        {Object.entries(labels).map(([key, value]) => (
          <a key={key} href={`#/fleet?${new URLSearchParams({ labels: `${key}=${value}` })}`}>{`${key}=${value}`}</a>
        ))}
      </p>
      <Section title="Dependencies">
        <Graph nodes={graph} />
      </Section>
      <Section title="Addons">
        <table>
          <Head names={["Addon", "Phase", "Version", "Message"]} />
          <tbody>
            {addons.map(({ name, place, phase, version, message }) => (
              <tr key={name}>
                <th scope="row">
                  <a href={hrefOf(place)}>{name}</a>
                </th>
                <td>
                  <Badge phase={phase} />
                </td>
                <td>{version}</td>
                <td>
                  <Words text={message} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Section>
    </>
  );
}

function Blueprint({ view: { revision, rollout, stages, held, pin, wave } }: { view: BlueprintView }): JSX.Element {
  return (
    <>
      {pin && (
        <p class="stale">
          The spec is not what runs: <Words text={pin} />
        </p>
      )}
      {held && (
        <Section title={`${count(held.changes, "change")} held for approval`}>
          <CommandLine command={held.command} />
          <ul>
            {held.first.map(({ change, addon, detail, place }) => (
              <li key={`${hrefOf(place)} ${addon}`}>
                <b>{change}</b> {addon} on <PlaceLink place={place} />: {detail}
              </li>
            ))}
            {held.changes > held.first.length && <li>and {held.changes - held.first.length} more</li>}
          </ul>
        </Section>
      )}
      <Section title={`Rollout${rollout ? `: ${rollout.state}` : ""}`}>
        <p>
          Revision <code>{revision}</code>
          {rollout?.until && `, waits until ${new Date(rollout.until).toLocaleString()}`}
        </p>
        <ol class="stages">
          {stages.map((stage) => (
            <Stage key={stage.name} stage={stage} state={stage.name === rollout?.stage ? rollout.state : undefined} />
          ))}
        </ol>
      </Section>
      {wave.length > 0 && (
        <Section title={`This wave: ${count(wave.length, "cluster")}, with ${rollout?.pending ?? 0} to follow`}>
          <table>
            <Head names={["Cluster", "Proof", "What it has yet to prove"]} />
            <tbody>
              {wave.map(({ place, state, message }) => (
                <tr key={hrefOf(place)}>
                  <th scope="row">
                    <PlaceLink place={place} />
                  </th>
                  <td>{state}</td>
                  <td>
                    <Words text={message} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </Section>
      )}
    </>
  );
}

function Stage({
  stage: { name, soak, isManual, counts, failed },
  state,
}: {
  stage: StageView;
  state?: string;
}): JSX.Element {
  const total = Object.values(counts).reduce((sum, each) => sum + each);
  const rest = Object.entries(counts).flatMap(([what, amount]) =>
    amount > 0 && what !== "updated" ? `${amount} ${what}` : [],
  );
  return (
    <li
      class={`card ${failed.length > 0 ? "Unhealthy" : state ? "Progressing" : ""}`}
      aria-current={state ? "step" : undefined}
    >
      <h3>
        {name}{" "}
        <span class="faint">
          {[state && `◂ ${state}`, soak && `soaks ${soak}`, isManual && "begins when promoted"]
            .filter(Boolean)
            .join(", ")}
        </span>
      </h3>
      <progress value={counts.updated} max={total || 1} aria-label={`${name} updated`} />
      <p>{[`${counts.updated} of ${total} updated`, ...rest].join(", ")}</p>
      <p class="places">
        {failed.map((place) => (
          <PlaceLink key={hrefOf(place)} place={place} />
        ))}
      </p>
    </li>
  );
}

function Release({
  view: { advice, command, cluster, graph, timeline, gaps, phase },
}: {
  view: ReleaseView;
}): JSX.Element {
  return (
    <>
      {advice && (
        <p>
          <Words text={advice} />
        </p>
      )}
      {command && phase !== "Available" && <CommandLine command={command} />}
      {cluster && (
        <p>
          An addon of <PlaceLink place={cluster} />
        </p>
      )}
      <Section title="Dependencies">
        <Graph nodes={graph} />
      </Section>
      <Section title="Timeline">
        {gaps.map((gap) => (
          <p key={gap} class="stale">
            Left out: {gap}
          </p>
        ))}
        <table>
          <Head names={["Time", "From", "What", "Detail"]} />
          <tbody>
            {timeline.map(({ time, source, title, text, isWarning }, index) => (
              <tr key={index}>
                <td class="whole">{new Date(time).toLocaleString()}</td>
                <td>{source}</td>
                <th scope="row" class={isWarning ? "warning" : undefined}>{`${isWarning ? "▲ " : ""}${title}`}</th>
                <td>
                  <Words text={text} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Section>
    </>
  );
}
