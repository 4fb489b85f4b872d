// `tender hub`.
import { DeleteParameterCommand, ParameterNotFound, PutParameterCommand, SSMClient } from "@aws-sdk/client-ssm";
import { Command, InvalidArgumentError, Option } from "commander";
import { kinds } from "../../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../api/names.ts";
import { KubeClient } from "../../kube/client.ts";
import { fixedConnection } from "../../kube/connection.ts";
import { loadOwnCluster } from "../../kube/kubeconfig.ts";
import { EKS_ARN, Eks } from "../../platform/aws/eks.ts";
import { accessOf, entryFor, readRegistry } from "../../platform/aws/registry.ts";
import { AWS_SETTINGS, parametersOf } from "../../platform/aws/settings.ts";
import { messageOf, oneLine } from "../../util/strings.ts";
import { parseHubName } from "../aws-flags.ts";
import { type ClusterFlags, outputOption, printData, withClusterFlags } from "../flags.ts";
import { readFiles } from "../input/files.ts";
import { table } from "../output/table.ts";

/** Of an advanced parameter. */
const MAX_ENTRY_BYTES = 8192;
/** The chart makes it. */
const TOKEN_SECRET = { ...kinds.secret, namespace: SYSTEM_NAMESPACE, name: "tender-functions" };

interface StageFlags {
  stage: string;
  region?: string;
}

type AddFlags = StageFlags & ClusterFlags & { eks?: string; filename?: string; replace?: boolean };

export function hubCommand(): Command {
  const add = withClusterFlags(stageCommand("add"))
    .description("register a hub: by default the current context, with the token that the chart made there")
    .argument("<name>", "the name that its watcher uses", parseHubName)
    .addOption(
      new Option("--eks <cluster>", "an EKS cluster, by name or ARN, reached by IAM token").conflicts("filename"),
    )
    .option("-f, --filename <file>", "a kubeconfig with inline credentials, or -")
    .option("--replace", "overwrite a hub of that name, as when its credentials change")
    .action(addHub);
  const list = stageCommand("list").description("list the registered hubs").addOption(outputOption()).action(listHubs);
  const remove = stageCommand("remove")
    .description("forget a hub; nothing on it changes")
    .argument("<name>", "the hub", parseHubName)
    .action(removeHub);
  return new Command("hub")
    .description("manage the hubs that a deployment on AWS serves")
    .addCommand(add)
    .addCommand(list)
    .addCommand(remove);
}

function stageCommand(name: string): Command {
  const parse = (text: string): string => {
    if (!/^[a-z0-9-]+$/.test(text)) throw new InvalidArgumentError("It must be lower-case letters, digits and dashes.");
    return text;
  };
  return new Command(name)
    .addOption(
      new Option("--stage <name>", "the stage that was deployed")
        .env("TENDER_STAGE")
        .argParser(parse)
        .makeOptionMandatory(),
    )
    .option("--region <name>", "its region (default: the AWS profile's)");
}

function ssmOf({ region }: StageFlags): SSMClient {
  return new SSMClient({ ...AWS_SETTINGS, region });
}

async function addHub(name: string, flags: AddFlags): Promise<void> {
  const ssm = ssmOf(flags);
  const entry = flags.eks ? await eksEntry(flags.eks, await ssm.config.region()) : await kubeconfigEntry(name, flags);
  if (Buffer.byteLength(entry) > MAX_ENTRY_BYTES)
    throw new Error(
      `a parameter holds ${MAX_ENTRY_BYTES} bytes: use \`kubectl config view --minify --flatten\`, or a token`,
    );
  const parameter = { Name: `${parametersOf(flags.stage)}/hubs/${name}`, Value: entry, Overwrite: !!flags.replace };
  await ssm
    .send(new PutParameterCommand({ ...parameter, Type: "SecureString", Tier: "Intelligent-Tiering" }))
    .catch((error: Error) => {
      throw error.name === "ParameterAlreadyExists" ? new Error(`hub ${name} exists: pass --replace`) : error;
    });
  console.log(
    `Registered ${name}, at ${oneLine(accessOf(name, entry).server)}. The functions take it up within a minute.`,
  );
}

async function eksEntry(cluster: string, ownRegion: string): Promise<string> {
  const [, region = ownRegion, name = cluster] = EKS_ARN.exec(cluster) ?? [];
  const { arn, access } = await new Eks().describe(name, region);
  // EKS is asked by name, and answers for the account of whoever asks.
  if (EKS_ARN.test(cluster) && arn !== cluster)
    throw new Error(`your AWS credentials find ${arn}, and not ${cluster}: use credentials of that cluster's account`);
  return entryFor(access);
}

/** Tried first, since the functions could only report a wrong one in their logs. */
async function kubeconfigEntry(name: string, flags: AddFlags): Promise<string> {
  const entry = flags.filename
    ? ((await readFiles({ filename: [flags.filename] }, 1))[0]?.text ?? "")
    : await chartsKubeconfig(flags);
  const client = new KubeClient(fixedConnection(accessOf(name, entry)));
  await client.list(kinds.targetCluster, { metadataOnly: true }).catch((error) => {
    throw new Error(`hub ${name} is not registered, because its credentials do not work: ${messageOf(error)}`);
  });
  return entry;
}

/** The user's own credentials only read the token. They are never stored. */
async function chartsKubeconfig(flags: ClusterFlags): Promise<string> {
  const { connection, context } = loadOwnCluster(flags, process.env);
  const { data } = (await new KubeClient(connection).get<{ data?: Record<string, string> }>(TOKEN_SECRET)) ?? {};
  if (!data?.token) {
    const where = `Secret ${TOKEN_SECRET.namespace}/${TOKEN_SECRET.name} on ${context}`;
    throw new Error(`there is no token in ${where}: install the chart with mode=watch, or pass --eks or -f`);
  }
  const { ca, servername } = (await connection.credentials()).tls;
  const cluster = {
    server: connection.server,
    "tls-server-name": servername,
    "certificate-authority-data": ca && Buffer.from(String(ca)).toString("base64"),
  };
  return JSON.stringify({
    "current-context": "hub",
    contexts: [{ name: "hub", context: { cluster: "hub", user: "tender" } }],
    clusters: [{ name: "hub", cluster }],
    users: [{ name: "tender", user: { token: Buffer.from(data.token, "base64").toString() } }],
  });
}

async function listHubs(flags: StageFlags & { output?: string }): Promise<void> {
  const hubs = [...(await readRegistry(ssmOf(flags), parametersOf(flags.stage)))].sort().map(([name, entry]) => {
    try {
      const { server, eks } = accessOf(name, entry);
      return { name, access: eks ? "EKS" : "kubeconfig", server };
    } catch (error) {
      return { name, access: "invalid", server: messageOf(error) };
    }
  });
  if (flags.output) return void process.stdout.write(printData(flags.output, { hubs }));
  const rows = hubs.map((hub) => Object.values(hub).map(oneLine));
  console.log(
    rows.length > 0
      ? table([["HUB", "ACCESS", "SERVER"], ...rows])
      : `Stage ${flags.stage} has no hubs in this region.`,
  );
}

async function removeHub(name: string, flags: StageFlags): Promise<void> {
  await ssmOf(flags)
    .send(new DeleteParameterCommand({ Name: `${parametersOf(flags.stage)}/hubs/${name}` }))
    .catch((error) => {
      throw error instanceof ParameterNotFound ? new Error(`stage ${flags.stage} has no hub ${name}`) : error;
    });
  console.log(`Removed ${name}. Its addons stay as they are. Uninstall its watcher too.`);
}
