// The grid of clusters by addons, the other releases, and the Blueprints.
import type { JSX } from "preact";
import { matches, parseSelectorQuery } from "../../api/selector.ts";
import type { Phase } from "../../api/status.ts";
import { groupBy } from "../../util/data.ts";
import { count } from "../../util/strings.ts";
import type { Cell, ClusterRow, Overview, Place, ReleaseRow } from "../views.ts";
import { LongTable } from "./long-table.tsx";
import { Badge, Head, PlaceLink, SIGNS, Words } from "./parts.tsx";
import { hrefOf, type Route, setFilter } from "./route.ts";

interface Props {
  overview: Overview;
  route: Route;
}

interface FilterProps {
  route: Route;
  shown: string;
  causes: string[];
  withLabels?: boolean;
}

function Filters({ route, shown, causes, withLabels }: FilterProps): JSX.Element {
  const bound = (name: string): { value: string; onInput(event: Event): void } => ({
    value: route.query.get(name) ?? "",
    onInput: ({ currentTarget }) => setFilter(route, name, (currentTarget as HTMLInputElement).value),
  });
  return (
    <search>
      <label>
        Text <input id="text" type="search" placeholder="name or version  ( / )" {...bound("text")} />
      </label>
      {withLabels && (
        <label>
          Labels <input type="search" placeholder="ring=canary" {...bound("labels")} />
        </label>
      )}
      <label>
        Phase{" "}
        <select {...bound("phase")}>
          <option value="">any</option>
          {Object.entries(SIGNS).map(([phase, sign]) => (
            <option key={phase} value={phase}>{`${sign} ${phase}`}</option>
          ))}
        </select>
      </label>
      <label>
        Cause{" "}
        <select {...bound("cause")}>
          <option value="">any</option>
          {[...new Set([...causes, ...route.query.getAll("cause")])].sort().map((cause) => (
            <option key={cause}>{cause}</option>
          ))}
        </select>
      </label>
      <output class="faint">{shown}</output>
    </search>
  );
}

function RowHead({ row, withHub }: { row: Place & { phase: Phase }; withHub: boolean }): JSX.Element {
  return (
    <>
      <th scope="row">
        <PlaceLink place={row} withHub={withHub} />
      </th>
      <td>
        <Badge phase={row.phase} />
      </td>
    </>
  );
}

/** All words must be in the row's name and one of its texts, so that "ingress 1.1.0" is about one addon. */
function passes(
  { query }: Route,
  place: Place,
  phases: (Phase | undefined)[],
  causes: string[],
  texts: () => string[],
): boolean {
  const [phase, cause] = [query.get("phase") as Phase | null, query.get("cause")];
  if ((phase && !phases.includes(phase)) || (cause && !causes.includes(cause))) return false;
  const words = query.get("text")?.toLowerCase().match(/\S+/g);
  const name = `${place.hub}: ${place.namespace}/${place.name}`;
  return (
    !words || ["", ...texts()].some((text) => words.every((word) => `${name} ${text}`.toLowerCase().includes(word)))
  );
}

function Versions({ overview: { addons, clusters } }: { overview: Overview }): JSX.Element {
  const rows = addons.map((addon, index) => {
    const versions = groupBy(
      clusters.flatMap(({ cells }) => cells[index]?.[1] || []),
      (version) => version,
    );
    return { addon, versions: [...versions].sort((a, b) => b[1].length - a[1].length) };
  });
  return (
    <details>
      <summary>Which versions run where</summary>
      {rows
        .filter(({ versions }) => versions.length > 0)
        .map(({ addon, versions }) => (
          <p key={addon} class="places">
            <b>{addon}</b>
            {versions.map(([version, uses]) => (
              <a key={version} href={`#/fleet?${new URLSearchParams({ text: `${addon} ${version}` })}`}>
                {`${version} on ${count(uses.length, "cluster")}`}
              </a>
            ))}
          </p>
        ))}
    </details>
  );
}

export function Grid({ overview, route }: Props): JSX.Element {
  const { clusters, addons, hubs } = overview;
  let [rows, shown] = [clusters, ""];
  try {
    const selector = parseSelectorQuery(route.query.get("labels") ?? "");
    rows = rows.filter(({ labels }) => matches(selector, labels));
  } catch (error) {
    shown = `${(error as Error).message}; `;
  }
  const textsOf = ({ cells }: ClusterRow): string[] =>
    cells.flatMap((cell, index) => (cell ? `${addons[index]} ${cell[1]}` : []));
  rows = rows.filter((row) =>
    passes(
      route,
      row,
      [row.phase, ...row.cells.map((cell) => cell?.[0]).filter((phase) => phase !== "Available")],
      row.causes,
      () => textsOf(row),
    ),
  );
  const cellsOf = (row: ClusterRow): JSX.Element => (
    <>
      <RowHead row={row} withHub={hubs.length > 1} />
      {row.cells.map((cell, index) =>
        cell ? (
          <GridCell key={addons[index]} cell={cell} title={`${addons[index]}`} href={hrefOf(row)} />
        ) : (
          <td key={addons[index]} />
        ),
      )}
    </>
  );
  return (
    <>
      <h1>Fleet</h1>
      <Filters
        route={route}
        shown={`${shown}${rows.length} of ${clusters.length} clusters`}
        causes={clusters.flatMap(({ causes }) => causes)}
        withLabels
      />
      {clusters.length > 0 && <Versions overview={overview} />}
      {clusters.length > 0 ? (
        <LongTable
          label="Clusters by addons"
          columns={["Cluster", "Phase", ...addons]}
          rows={rows}
          keyOf={hrefOf}
          cellsOf={cellsOf}
        />
      ) : (
        <p>
          There are no TargetClusters. See <a href="#/releases">the HelmReleases</a>.
        </p>
      )}
    </>
  );
}

/** Not a stop for Tab: the row's first link leads to the same page. */
function GridCell({ cell: [phase, version], title, href }: { cell: Cell; title: string; href: string }): JSX.Element {
  return (
    <td class={`cell ${phase}`}>
      <a href={href} tabIndex={-1} title={`${title}: ${phase}`} aria-label={`${phase} ${version}`}>
        <b>{SIGNS[phase]}</b> {version}
      </a>
    </td>
  );
}

export function Releases({ overview: { releases, hubs }, route }: Props): JSX.Element {
  const rows = releases.filter((row) =>
    passes(route, row, [row.phase], [row.cause], () => [`${row.cause} ${row.version}`]),
  );
  return (
    <>
      <h1>HelmReleases that Tender did not make</h1>
      <Filters
        route={route}
        shown={`${rows.length} of ${releases.length} releases`}
        causes={releases.map(({ cause }) => cause)}
      />
      <LongTable
        label="Releases"
        columns={["Release", "Phase", "Cause", "Version"]}
        rows={rows}
        keyOf={hrefOf}
        cellsOf={(row: ReleaseRow) => (
          <>
            <RowHead row={row} withHub={hubs.length > 1} />
            <td>{row.cause}</td>
            <td>{row.version}</td>
          </>
        )}
      />
    </>
  );
}

export function Blueprints({ overview: { blueprints, hubs } }: Props): JSX.Element {
  return (
    <>
      <h1>Blueprints</h1>
      <table>
        <Head names={["Blueprint", "Phase", "Available at its revision", "Rollout", "Message"]} />
        <tbody>
          {blueprints.map((row) => (
            <tr key={hrefOf(row)}>
              <RowHead row={row} withHub={hubs.length > 1} />
              <td>{row.ready}</td>
              <td>{row.pin ? `Rolled back, ${row.rollout?.state}` : row.rollout?.state}</td>
              <td>
                <Words text={row.pin ?? row.message} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {blueprints.length === 0 && <p>There are no Blueprints.</p>}
    </>
  );
}
