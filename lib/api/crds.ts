// Builds Tender's CustomResourceDefinitions from the schemas.
import * as z from "zod";
import type { Mapping } from "../util/data.ts";
import { addonSpec, addonStatus } from "./addon.ts";
import { blueprintSpec, blueprintStatus } from "./blueprint.ts";
import { healPolicySpec } from "./heal-policy.ts";
import { crdName, GROUP, kinds, pluralOf } from "./kinds.ts";
import type { Manifest } from "./object.ts";
import { targetClusterSpec, targetClusterStatus } from "./target-cluster.ts";

interface Column {
  name: string;
  jsonPath: string;
  type: string;
  priority?: number;
}

interface Definition {
  kind: string;
  shortNames?: string[];
  description: string;
  spec: z.ZodType;
  status?: z.ZodObject;
  columns: Column[];
}

/** Names go into labels and annotation keys. */
export const MAX_OBJECT_NAME = 63;

const column = (name: string, jsonPath: string, type = "string"): Column => ({ name, jsonPath, type });

const STATUS_COLUMNS = [
  column("Phase", ".status.phase"),
  column("Since", ".status.since", "date"),
  { ...column("Reason", ".status.reason"), priority: 1 },
  column("Message", ".status.message"),
];

export const DEFINITIONS: Definition[] = [
  {
    kind: kinds.blueprint.kind,
    shortNames: ["bp"],
    description: "A set of addons, and the clusters that run them.",
    spec: blueprintSpec,
    status: blueprintStatus,
    columns: [
      column("Clusters", ".status.ready"),
      column("Rollout", ".status.rollout.state"),
      column("Stage", ".status.rollout.stage"),
      { ...column("Revision", ".status.revision"), priority: 1 },
    ],
  },
  {
    kind: kinds.targetCluster.kind,
    shortNames: ["tc"],
    description: "A cluster that receives addons.",
    spec: targetClusterSpec,
    status: targetClusterStatus,
    columns: [column("Addons", ".status.ready"), column("Kubernetes", ".status.kubernetesVersion")],
  },
  {
    kind: kinds.addon.kind,
    description: "One addon on one cluster. Tender writes it: edit the Blueprint or the TargetCluster instead.",
    spec: addonSpec,
    status: addonStatus,
    columns: [column("Version", ".status.version")],
  },
  {
    kind: kinds.healPolicy.kind,
    description: "Has Tender heal HelmReleases that it did not make, or tunes how it heals its own.",
    spec: healPolicySpec,
    columns: [
      column("Mode", ".spec.mode"),
      column("Attempts", ".spec.maxAttempts", "integer"),
      column("Age", ".metadata.creationTimestamp", "date"),
    ],
  },
];

function structuralSchema(schema: z.ZodType): Mapping {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    override: ({ jsonSchema }) => {
      // A CRD may not close an object: the API server prunes or refuses unknown fields by itself.
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
}

function crdOf({ kind, shortNames, description, spec, status, columns }: Definition): Manifest {
  const singular = kind.toLowerCase();
  const openAPIV3Schema = {
    type: "object",
    description,
    required: ["spec"],
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object", properties: { name: { type: "string", maxLength: MAX_OBJECT_NAME } } },
      spec: structuralSchema(spec.describe("What is wanted.")),
      // Without this default, kstatus would count an object that Tender has not seen yet as ready.
      status: status && {
        ...structuralSchema(status.partial().describe("What Tender last saw.")),
        default: { observedGeneration: -1 },
      },
    },
  };
  return {
    ...kinds.crd,
    metadata: { name: crdName(kind) },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind, singular, plural: pluralOf(kind), shortNames, categories: ["tender"] },
      versions: [
        {
          name: "v1alpha1",
          served: true,
          storage: true,
          subresources: status && { status: {} },
          additionalPrinterColumns: [...columns, ...(status ? STATUS_COLUMNS : [])],
          schema: { openAPIV3Schema },
        },
      ],
    },
  };
}

export function crds(): Manifest[] {
  return DEFINITIONS.map(crdOf);
}
