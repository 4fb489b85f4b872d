// The admission policy that keeps a deletion on the hub from uninstalling an addon.
import { crdName, kinds } from "./kinds.ts";
import { ANNOTATIONS, LABELS } from "./names.ts";
import { groupOf, type Manifest } from "./object.ts";

const metadata = { name: "tender-releases" };

/** Flux lets a suspended release go without an uninstall, and Tender marks the ones that it means to uninstall. */
const MAY_BE_DELETED = [
  "has(oldObject.spec.suspend) && oldObject.spec.suspend",
  "has(oldObject.metadata.deletionTimestamp)",
  `oldObject.metadata.?annotations[?'${ANNOTATIONS.uninstall}'].orValue('') == oldObject.metadata.uid`,
].join(" || ");

const MESSAGE =
  "Tender manages this object, and deleting it would uninstall the addon. To uninstall it, switch the addon off in its Blueprint or TargetCluster. To delete only this object, suspend it first: flux suspend helmrelease NAME, or flux suspend kustomization NAME";

/** Its parameter is one of Tender's CRDs, so that it stops refusing once they are gone. */
export function guard(): Manifest[] {
  const resourceRules = [
    {
      apiGroups: [kinds.helmRelease, kinds.kustomization].map(groupOf),
      apiVersions: ["*"],
      operations: ["DELETE"],
      resources: ["helmreleases", "kustomizations"],
      scope: "*",
    },
  ];
  const objectSelector = {
    matchExpressions: [LABELS.cluster, LABELS.addon].map((key) => ({ key, operator: "Exists" })),
  };
  return [
    {
      ...kinds.admissionPolicy,
      metadata,
      spec: {
        paramKind: kinds.crd,
        // With the server's defaults, so that `tender install` and Helm do not conflict over them.
        matchConstraints: { resourceRules, objectSelector, namespaceSelector: {}, matchPolicy: "Equivalent" },
        validations: [{ expression: MAY_BE_DELETED, message: MESSAGE, reason: "Forbidden" }],
      },
    },
    {
      ...kinds.admissionPolicyBinding,
      metadata,
      spec: {
        policyName: metadata.name,
        validationActions: ["Deny"],
        paramRef: { name: crdName(kinds.targetCluster.kind), parameterNotFoundAction: "Allow" },
      },
    },
  ];
}
