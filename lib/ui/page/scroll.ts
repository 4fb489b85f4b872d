import { useLayoutEffect } from "preact/hooks";

const SCROLLERS = ["main", ".long"];

/** Puts each address back where it was left. The browser does that only for the document, which does not scroll. */
export function useKeptScroll(address: string, kept: Map<string, [number, number]>): void {
  useLayoutEffect(() => {
    for (const selector of SCROLLERS)
      document.querySelector(selector)?.scrollTo(...(kept.get(`${address} ${selector}`) ?? [0, 0]));
    function remember({ target }: Event): void {
      if (!(target instanceof Element) || location.hash !== address) return;
      const selector = SCROLLERS.find((each) => target.matches(each));
      if (selector) kept.set(`${address} ${selector}`, [target.scrollLeft, target.scrollTop]);
    }
    addEventListener("scroll", remember, true);
    return () => removeEventListener("scroll", remember, true);
  }, [address]);
}
