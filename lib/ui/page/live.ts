import { useEffect, useState } from "preact/hooks";

const DEADLINE_MS = 20_000;

export interface Live<T> {
  /** Undefined until the first answer. The last one stays through a failure. */
  data?: T;
  failure?: { message: string; since: Date };
}

/** Asks the server again and again, while the tab is in view. */
export function useLive<T>(url: string, everyMs: number, deadlineMs = DEADLINE_MS): Live<T> {
  const [live, setLive] = useState<Live<T> & { url?: string }>({});
  useEffect(() => {
    let [isWanted, etag, known]: [boolean, string, Live<T>] = [true, "", {}];
    async function read(): Promise<Live<T>> {
      const response = await fetch(url, {
        headers: { "if-none-match": etag },
        signal: AbortSignal.timeout(deadlineMs),
      });
      if (response.status === 304) return known.failure ? { data: known.data } : known;
      if (!response.ok) throw new Error(await response.text());
      const data = await response.json();
      etag = response.headers.get("etag") ?? "";
      return { data };
    }
    const failed = (error: Error): Live<T> => ({
      data: known.data,
      failure: {
        message: error.name === "Error" ? error.message : "`tender ui` does not answer",
        since: known.failure?.since ?? new Date(),
      },
    });
    async function keepReading(): Promise<void> {
      while (isWanted) {
        const next = document.hidden && known.data ? known : await read().catch(failed);
        if (isWanted && next !== known) setLive({ ...next, url });
        known = next;
        await new Promise((resolve) => setTimeout(resolve, everyMs));
      }
    }
    void keepReading();
    return () => {
      isWanted = false;
    };
  }, [url, everyMs]);
  return live.url === url ? live : {};
}
