import { badChanges, useTender } from "../support/bad-changes.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });
useTender(sandbox);
badChanges(sandbox, "chart");
