// Who owns which field of an object, as its managedFields say.
// A field that someone else changes or removes stops being Tender's. That shows drift with no write, and unlike a
// comparison of values it is not fooled by what the server normalises or a webhook adds.
import { FIELD_MANAGER } from "../api/names.ts";
import type { KubeObject, Manifest, Metadata } from "../api/object.ts";
import { contains, isMapping, type Mapping, own } from "../util/data.ts";

type Entry = NonNullable<Metadata["managedFields"]>[number];
type Fields = Mapping | undefined;

const UNTRACKED_METADATA = ["name", "namespace", "creationTimestamp", "generation", "selfLink"];

const isTenders = ({ manager, operation }: Entry): boolean => manager === FIELD_MANAGER && operation === "Apply";

export function isAppliedByTender({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(isTenders) ?? false;
}

export function othersFields({ metadata }: KubeObject): Entry[] {
  return metadata.managedFields?.filter((entry) => !isTenders(entry)) ?? [];
}

function tracked({ apiVersion: _version, kind: _kind, status: _status, metadata, ...rest }: Manifest): Mapping {
  return {
    ...rest,
    metadata: Object.fromEntries(Object.entries(metadata).filter(([key]) => !UNTRACKED_METADATA.includes(key))),
  };
}

function isEmpty(value: unknown): boolean {
  return (
    value === null ||
    value === undefined ||
    (Array.isArray(value) ? value.length === 0 : isMapping(value) && Object.values(value).every(isEmpty))
  );
}

const fieldOf = (fields: Fields, key: string): Fields => own(fields, `f:${key}`) as Fields;
const isLeaf = (fields: Fields): boolean => !!fields && Object.keys(fields).every((key) => key === ".");

/** An item of a list is named by its key fields, some of which the server may have defaulted, or by its value. */
function itemOf(fields: Fields, item: unknown): Fields {
  const found = Object.entries(fields ?? {}).filter(([name]) => {
    if (!/^[kv]:/.test(name)) return false;
    const key: unknown = JSON.parse(name.slice(2));
    return isMapping(key) && isMapping(item)
      ? Object.entries(key).every(([field, value]) => (own(item, field) ?? value) === value)
      : key === item;
  });
  return found[0]?.[1] as Fields;
}

/** `live` may be metadata alone, except for a custom resource. */
export function hasDrifted(declared: Manifest, observed: KubeObject): boolean {
  const isKept = (value: unknown, fields: Fields, present: unknown): boolean => {
    if (isEmpty(value)) return true;
    if (!fields) return false;
    // In a custom resource, a mapping whose fields have all been taken looks like one that is owned whole.
    if (isLeaf(fields)) return !isMapping(value) || present === undefined || contains(present, value);
    if (Array.isArray(value)) return value.every((item) => isKept(item, itemOf(fields, item), undefined));
    return Object.entries(value as Mapping).every(([key, item]) =>
      isKept(item, fieldOf(fields, key), isMapping(present) ? own(present, key) : undefined),
    );
  };
  return !isKept(tracked(declared), observed.metadata.managedFields?.find(isTenders)?.fieldsV1, observed);
}

/** The declared object without the fields that others have set, which an apply would take back. */
export function withoutOthersFields(declared: Manifest, { metadata }: KubeObject): Manifest {
  const entries = (metadata.managedFields ?? []).filter(({ subresource }) => subresource !== "status");
  const trim = (value: unknown, ours: Fields, theirs: Fields[]): unknown => {
    const taken = theirs.filter(Boolean);
    if (taken.length === 0 || (isLeaf(ours) === true && !isMapping(value))) return value;
    if (taken.some(isLeaf) && !ours) return undefined;
    if (Array.isArray(value)) {
      return value
        .map((item) =>
          trimItem(
            item,
            itemOf(ours, item),
            taken.map((each) => itemOf(each, item)),
          ),
        )
        .filter((item) => item !== undefined);
    }
    if (!isMapping(value)) return value;
    const kept = Object.entries(value).map(([key, item]) => [
      key,
      trim(
        item,
        fieldOf(ours, key),
        taken.map((each) => fieldOf(each, key)),
      ),
    ]);
    return Object.fromEntries(kept.filter(([, item]) => item !== undefined));
  };
  // An item that others made anew is theirs whole: without its key fields it could not be named.
  const trimItem = (item: unknown, ours: Fields, theirs: Fields[]): unknown =>
    !ours && theirs.some(Boolean) ? undefined : trim(item, ours, theirs);
  return trim(
    declared,
    entries.find(isTenders)?.fieldsV1,
    entries.filter((entry) => !isTenders(entry)).map(({ fieldsV1 }) => fieldsV1),
  ) as Manifest;
}

/** The managedFields in which these fields of the spec are Tender's alone, so that its next apply may drop them. */
export function takingOver({ apiVersion, metadata }: KubeObject, spec: Mapping): Entry[] {
  const fieldsOf = (value: unknown): Mapping =>
    isMapping(value)
      ? { ".": {}, ...Object.fromEntries(Object.entries(value).map(([key, item]) => [`f:${key}`, fieldsOf(item)])) }
      : {};
  const others = (metadata.managedFields ?? [])
    .filter((entry) => !isTenders(entry))
    .map(({ fieldsV1: { "f:spec": _spec, ...fieldsV1 } = {}, ...entry }) => ({ ...entry, fieldsV1 }));
  const { ".": _self, ...fields } = fieldsOf(spec);
  return [
    ...others,
    { manager: FIELD_MANAGER, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1: { "f:spec": fields } },
  ];
}

/** The fields of an object that Tender applied, with lists whole. */
export function appliedPart(observed: KubeObject, manager = FIELD_MANAGER): Mapping {
  const pick = (value: unknown, fields: Fields): unknown =>
    isMapping(value) && !isLeaf(fields)
      ? Object.fromEntries(
          Object.entries(value).flatMap(([key, item]) =>
            fieldOf(fields, key) ? [[key, pick(item, fieldOf(fields, key))]] : [],
          ),
        )
      : value;
  const entry = observed.metadata.managedFields?.find((each) => each.manager === manager && each.operation === "Apply");
  return pick(observed, entry?.fieldsV1) as Mapping;
}
