import { connect, createServer, type Socket } from "node:net";
import { listen } from "../sandbox/charts.ts";

/** A TCP proxy to a loopback port, which a test can break. */
export async function startProxy(port: number, signal: AbortSignal) {
  const sockets = new Set<Socket>();
  let [state, accepted] = ["up", 0];
  const server = createServer((client) => {
    accepted++;
    if (state === "down") return void client.resetAndDestroy();
    if (state === "hanging") return void sockets.add(client.on("error", () => {}));
    const upstream = connect(port, "127.0.0.1");
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from
        .on("error", () => {})
        .on("close", () => sockets.delete(from) && to.destroy())
        .pipe(to);
    }
  });
  const drop = () => {
    for (const socket of sockets) socket.destroy();
  };
  signal.addEventListener("abort", drop);
  return {
    port: await listen(server, signal),
    /** How many connections have been made to it. */
    accepted: () => accepted,
    drop,
    /** The open connections stay open, and carry nothing more. */
    silence() {
      for (const socket of sockets) socket.unpipe().pause();
    },
    down() {
      state = "down";
      drop();
    },
    /** It takes connections, and never answers. */
    hang() {
      state = "hanging";
      drop();
    },
    up() {
      state = "up";
    },
  };
}
