// The `chart` field of an addon: where a Helm chart comes from, and how it is released.
import * as z from "zod";
import { dnsLabel, exactlyOneOf, localRef, objectName, onlyWith, secretKey, values, withRules } from "./fields.ts";
import { releaseOptions } from "./release-options.ts";

export const sourceName = {
  name: objectName().describe("The name of the source."),
  namespace: dnsLabel().optional().describe("Default: the Blueprint's. Only a Blueprint in tender-system may differ."),
};

export const valuesReference = z.strictObject({
  kind: z.enum(["Secret", "ConfigMap"]).describe("What holds the values."),
  name: z.string().min(1).max(253).describe("Its name, in the TargetCluster's namespace. May hold variables."),
  valuesKey: secretKey.optional().describe("The key to read. Default: values.yaml."),
  targetPath: z.string().max(250).optional().describe("Where to put a single value, as for helm --set."),
  optional: z.boolean().optional().describe("Go on if the object does not exist."),
});

const verify = z.strictObject({
  provider: z.enum(["cosign", "notation"]).describe("The kind of signature."),
  secretRef: localRef.optional().describe("A Secret with the trusted keys, beside the chart's source."),
  matchOIDCIdentity: z
    .array(
      z.strictObject({
        issuer: z.string().describe("A pattern for the issuer."),
        subject: z.string().describe("A pattern for the subject."),
      }),
    )
    .optional()
    .describe("Who may have signed, for keyless signatures."),
});

export const chartVersion = z.string().min(1).max(253);

const fields = z.strictObject({
  repo: z
    .string()
    .max(2048)
    .regex(
      /^(https?|oci):\/\/[^/@$\s]+(\/\S*)?$/,
      "must be an http://, https:// or oci:// URL with no variable or password in its host",
    )
    .optional()
    .describe("The URL of an HTTP or OCI Helm repository. Variables may be used in its path, but not its host."),
  sourceRef: z
    .strictObject({
      kind: z.enum(["HelmRepository", "GitRepository", "Bucket"]).describe("The kind of source."),
      ...sourceName,
    })
    .optional()
    .describe("An existing Flux source that holds the chart."),
  chartRef: z
    .strictObject({
      kind: z.enum(["HelmChart", "OCIRepository", "ExternalArtifact"]).describe("The kind of source."),
      ...sourceName,
    })
    .optional()
    .describe("An existing Flux source that is the chart, at the version that it names."),
  name: z.string().min(1).max(2048).optional().describe("The chart's name, or its path in a Git repository or bucket."),
  version: chartVersion.optional().describe("A version or a range. Default: the newest. May hold variables."),
  releaseName: z
    .string()
    .min(1)
    .max(253)
    .optional()
    .describe("The Helm release's name. Default: the addon's. May hold variables."),
  values: values.optional().describe("The chart's values: a mapping, or a string of YAML. May hold variables."),
  valuesFrom: z.array(valuesReference).max(32).optional().describe("Values that Flux reads and merges below `values`."),
  valuesFiles: z.array(z.string()).optional().describe("Files in the chart to use as its default values."),
  reconcileStrategy: z
    .enum(["ChartVersion", "Revision"])
    .optional()
    .describe("What counts as a new chart. Default: ChartVersion."),
  verify: verify.optional().describe("Check the signature of an OCI chart."),
  secretRef: localRef.optional().describe("The repository's credentials, in the TargetCluster's namespace."),
  certSecretRef: localRef.optional().describe("The repository's certificates, in the TargetCluster's namespace."),
  provider: z.enum(["generic", "aws", "azure", "gcp"]).optional().describe("The cloud identity for an OCI repository."),
  release: releaseOptions.optional().describe("Further HelmRelease fields."),
});

export type Chart = z.infer<typeof fields>;

export const chart = withRules(
  fields,
  exactlyOneOf<Chart>("repo", "sourceRef", "chartRef"),
  exactlyOneOf<Chart>("name", "chartRef"),
  onlyWith<Chart>("name", "version", "valuesFiles", "reconcileStrategy", "verify"),
  onlyWith<Chart>("repo", "secretRef", "certSecretRef", "provider"),
);
