// Which proxy a request goes through, by the rules of kubectl.
import ipaddr from "ipaddr.js";

/** Undefined for a direct connection. */
export type ProxyFor = (url: string) => string | undefined;

/** Loopback is never proxied. NO_PROXY takes names, their suffixes, addresses and CIDR ranges, each with or without a port. */
export function proxiesIn(env: NodeJS.ProcessEnv): ProxyFor {
  const setting = (name: string): string | undefined => env[name] || env[name.toLowerCase()] || undefined;
  const exceptions = [
    "localhost",
    "127.0.0.0/8",
    "::1/128",
    ...(setting("NO_PROXY")
      ?.toLowerCase()
      .match(/[^,\s]+/g) ?? []),
  ];
  return (text) => {
    const url = new URL(text);
    const proxy = setting(url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
    if (!proxy || exceptions.some((entry) => excepts(entry, url))) return undefined;
    return proxy.includes("://") ? proxy : `http://${proxy}`;
  };
}

function excepts(entry: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (ipaddr.isValidCIDR(entry)) return ipaddr.isValid(host) && isInNetwork(host, ipaddr.parseCIDR(entry));
  const [, name = entry, port] = /^\[?([^:]*|.*(?=\]))\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const domain = name.replace(/^\*\./, ".");
  return name === "*" || host === domain || host.endsWith(domain.startsWith(".") ? domain : `.${domain}`);
}

export function isInNetwork(text: string, network: ReturnType<typeof ipaddr.parseCIDR>): boolean {
  const address = ipaddr.process(text);
  return network[0].kind() === address.kind() && address.match(network);
}

/** A proxy's scheme, host and port. Undefined for what is not the URL of one. */
export function proxyAddress(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.host && /^(https?|socks5):$/.test(url.protocol)
    ? `${url.protocol}//${url.host.toLowerCase()}`
    : undefined;
}

/** Proxies as "http://konnectivity.tunnel:8090,socks5://tailscale:1055". */
export function parseProxies(text: string): string[] {
  return (text.match(/[^,\s]+/g) ?? []).map((each) => {
    const address = proxyAddress(each);
    if (!address) throw new Error("a proxy must be an http://, https:// or socks5:// URL");
    return address;
  });
}
