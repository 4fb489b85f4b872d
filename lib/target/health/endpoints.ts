// Whether the Services behind webhooks have a pod that answers.
import type { V1EndpointSlice, V1Service, V1ValidatingWebhookConfiguration } from "@kubernetes/client-node";
import { kinds } from "../../api/kinds.ts";
import { fullName, type Named } from "../../api/object.ts";
import { selectorQuery } from "../../api/selector.ts";
import type { Reader } from "../../kube/reader.ts";
import { isReady, type Pod } from "./pod.ts";
import { type CheckResult, current, indirect, type Live, nameOf, starting } from "./result.ts";

export async function hasEndpoints(target: Reader, { namespace, name }: Named): Promise<boolean> {
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const slices = await target.list<V1EndpointSlice>(kinds.endpointSlice, { namespace, labelSelector });
  if (slices.length > 0)
    return slices.some(({ endpoints }) => endpoints?.some(({ conditions }) => conditions?.ready !== false));

  // No controller has made a slice, so the Service itself must tell.
  const spec = (await target.get<V1Service>({ ...kinds.service, namespace, name }))?.spec;
  if (!spec?.selector) return spec?.type === "ExternalName";
  const pods = await target.list<Pod>(kinds.pod, {
    namespace,
    labelSelector: selectorQuery({ matchLabels: spec.selector }),
  });
  return pods.some(isReady);
}

/** `answers` may be asked about one Service many times. */
export async function checkWebhooks(
  configuration: Live<V1ValidatingWebhookConfiguration>,
  answers: (service: Named) => Promise<boolean>,
): Promise<CheckResult> {
  for (const { name, clientConfig } of configuration.webhooks ?? []) {
    const { service } = clientConfig;
    if (service && !(await answers(service))) {
      const message = `${nameOf(configuration)}: webhook ${name} has no endpoints in Service ${fullName(service)}`;
      return indirect(starting("NoEndpoints", message));
    }
  }
  return current(0);
}
