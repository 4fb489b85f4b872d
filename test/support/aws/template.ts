// What `serverless package` makes, with CloudFormation's functions worked out as AWS would.
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run, stdoutOf } from "../../sandbox/processes.ts";
import { ROOT } from "../../sandbox/programs.ts";

export const [STAGE, REGION, ACCOUNT, BUCKET] = ["test", "us-east-1", "000000000000", "tender-test-journal"];
export const SERVERLESS = join(ROOT, "node_modules/.bin/serverless");

export const DUMMY_AWS = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "sandbox",
  AWS_SECRET_ACCESS_KEY: "sandbox",
  AWS_REGION: REGION,
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

/** Serverless works in `.serverless` beside its configuration, so two runs at once need a project each. */
export function projectIn(folder: string) {
  const project = join(folder, "project");
  mkdirSync(project);
  copyFileSync(join(ROOT, "serverless.yml"), join(project, "serverless.yml"));
  for (const name of ["dist", "infra", "node_modules", "package.json", "scripts", "functions", "lib"])
    symlinkSync(join(ROOT, name), join(project, name));
  return project;
}

export async function packagedTemplate(params: Record<string, string | number> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tender-package-"));
  try {
    const settings = Object.entries(params).map(([name, value]) => `--param=${name}=${value}`);
    const env = { ...DUMMY_AWS, PATH: process.env.PATH, HOME: folder };
    stdoutOf(
      await run(SERVERLESS, ["package", "--stage", STAGE, "--package", join(folder, "out"), ...settings], {
        env,
        cwd: projectIn(folder),
      }),
    );
    return resolved(JSON.parse(readFileSync(join(folder, "out/cloudformation-template-update-stack.json"), "utf8")));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export type Template = Awaited<ReturnType<typeof packagedTemplate>>;

function resolved({ Resources, Parameters, Conditions, Outputs }) {
  const pseudo = { Partition: "aws", Region: REGION, AccountId: ACCOUNT, URLSuffix: "amazonaws.com" };
  function lookUp(name: string) {
    if (name.startsWith("AWS::")) return pseudo[name.slice(5)];
    if (Parameters[name]) return Parameters[name].Default;
    const [id, attribute] = name.split(".");
    const { Type, Properties } = Resources[id];
    if (Type === "AWS::S3::Bucket") return attribute ? `arn:aws:s3:::${BUCKET}` : BUCKET;
    if (Type === "AWS::SQS::Queue" && attribute === "Arn")
      return `arn:aws:sqs:${REGION}:${ACCOUNT}:${Properties.QueueName}`;
    return id;
  }
  const functions = {
    Ref: lookUp,
    "Fn::GetAtt": (parts) => lookUp([parts].flat().join(".")),
    "Fn::Sub": (text) => text.replace(/\$\{(.+?)\}/g, (_, name) => lookUp(name)),
    "Fn::If": ([condition, yes, no]) => (resolve(Conditions[condition]) ? yes : no),
    "Fn::Not": ([value]) => !value,
    "Fn::Equals": ([a, b]) => a === b,
    "Fn::Split": ([separator, text]) => text.split(separator),
  };
  function resolve(node) {
    if (Array.isArray(node)) return node.map(resolve);
    if (typeof node !== "object" || !node) return node;
    const entries = Object.entries(node).map(([key, value]) => [key, resolve(value)]);
    const [[name, argument] = []] = entries;
    return Object.hasOwn(functions, name) ? functions[name](argument) : Object.fromEntries(entries);
  }
  const resources = Object.entries(Resources)
    .filter(([, { Condition }]) => !Condition || resolve(Conditions[Condition]))
    .map(([id, { Type, Properties }]) => ({ id, Type, ...resolve(Properties ?? {}) }));
  return {
    ofType: (type: string) => resources.filter(({ Type }) => Type === `AWS::${type}`),
    get: (id: string) => resources.find((each) => each.id === id),
    output: (name: string) => resolve(Outputs[name].Value),
  };
}

/** IAM's evaluation, for policies that only allow. */
export function allows(statements, { action, resource, prefix = undefined }): boolean {
  const fits = (patterns, text) =>
    [patterns]
      .flat()
      .some((each) => new RegExp(`^${each.replace(/[.+?]/g, "\\$&").replaceAll("*", ".*")}$`).test(text));
  return statements.some(
    ({ Effect, Action, Resource, Condition }) =>
      Effect === "Allow" &&
      fits(Action, action) &&
      fits(Resource, resource) &&
      (!Condition || Condition.StringEquals["s3:prefix"] === prefix),
  );
}
