// EKS clusters, reached by Tender's own AWS identity.
import { Sha256 } from "@aws-crypto/sha256-js";
import { DescribeClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { SignatureV4 } from "@smithy/signature-v4";
import { LRUCache } from "lru-cache";
import type { CloudAccess, TargetAccess } from "../../engine/contract/reconciler.ts";
import { type Connection, type Credentials, fixedConnection } from "../../kube/connection.ts";
import { UnreachableError } from "../../kube/reader.ts";
import { AWS_SETTINGS } from "./settings.ts";

export const EKS_ARN = /^arn:aws[\w-]*:eks:([a-z0-9-]+):\d{12}:cluster\/([\w-]+)$/;

/** On an EKS cluster: the HUB/NAMESPACE entries, between spaces, for which Tender may use its own identity there. */
const TENANTS_TAG = "tender.dev/tenants";

/** EKS takes a token for 15 minutes, but no longer than the credentials that signed it last. */
const TOKEN_MS = 60_000;
/** Short, since processes that disagree on a cluster would rewrite its releases in turn. */
const DESCRIPTION_MS = 30_000;
const LASTING_ERRORS = ["AccessDeniedException", "ResourceNotFoundException"];

export interface EksCluster {
  arn: string;
  tenants: string[];
  access: TargetAccess;
}

export class Eks {
  #hasHadIdentity = false;
  readonly #clients = new LRUCache<string, EKSClient>({
    max: 50,
    memoMethod: (region) => new EKSClient({ ...AWS_SETTINGS, region }),
  });
  readonly #described = new LRUCache<string, EksCluster | { refusal: string }>({
    max: 2000,
    ttl: DESCRIPTION_MS,
    allowStaleOnFetchRejection: true,
    noDeleteOnFetchRejection: true,
    fetchMethod: (arn) => this.#describeArn(arn),
  });

  async describe(cluster: string, region: string): Promise<EksCluster> {
    const { cluster: found } = await this.#clients.memo(region).send(new DescribeClusterCommand({ name: cluster }));
    this.#hasHadIdentity = true;
    if (!found?.arn || !found.endpoint) throw new UnreachableError(`EKS ${cluster}`, "it has no endpoint yet");
    const ca = Buffer.from(found.certificateAuthority?.data ?? "", "base64").toString();
    return {
      arn: found.arn,
      tenants: found.tags?.[TENANTS_TAG]?.split(" ") ?? [],
      access: { server: found.endpoint, tls: { ca }, eks: { cluster, region } },
    };
  }

  /** A tenant writes the ARN. So the cluster's owner must have named that tenant, and only EKS says where tokens go. */
  accessFrom(hub: string): CloudAccess {
    return async (arn, namespace) => {
      const found = await this.#described.forceFetch(arn);
      if ("refusal" in found) return found;
      return found.arn === arn && found.tenants.includes(`${hub}/${namespace}`)
        ? found.access
        : { refusal: `the cluster's tag ${TENANTS_TAG} does not hold ${hub}/${namespace}` };
    };
  }

  readonly connection = (access: TargetAccess): Connection => {
    const { server, tls, eks } = access;
    if (!eks) return fixedConnection(access);
    const cache = new LRUCache<string, Credentials>({
      max: 1,
      ttl: TOKEN_MS,
      fetchMethod: async () => ({ tls, headers: { authorization: `Bearer ${await this.#token(eks)}` } }),
    });
    return { server, credentials: () => cache.forceFetch("") };
  };

  async #describeArn(arn: string): Promise<EksCluster | { refusal: string }> {
    const [, region, cluster] = EKS_ARN.exec(arn) ?? [];
    if (!region || !cluster) return { refusal: "its key `cluster` is not the ARN of an EKS cluster" };
    try {
      return await this.describe(cluster, region);
    } catch (error) {
      const { name } = error as Error;
      const hasNoIdentity = name === "CredentialsProviderError" && !this.#hasHadIdentity;
      if (hasNoIdentity || LASTING_ERRORS.includes(name))
        return { refusal: `Tender cannot describe the cluster (${name})` };
      throw error instanceof UnreachableError ? error : new UnreachableError(`EKS ${cluster}`, name);
    }
  }

  /** A presigned request to STS, which the cluster makes in order to learn who is asking. */
  async #token({ cluster, region }: { cluster: string; region: string }): Promise<string> {
    const { credentials } = this.#clients.memo(region).config;
    const host = `sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
    const { query } = await new SignatureV4({ service: "sts", region, credentials, sha256: Sha256 }).presign(
      {
        method: "GET",
        protocol: "https:",
        hostname: host,
        path: "/",
        query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
        headers: { host, "x-k8s-aws-id": cluster },
      },
      { expiresIn: 60 },
    );
    const url = `https://${host}/?${new URLSearchParams(query as Record<string, string>)}`;
    return `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`;
  }
}
