// A journal in an S3 bucket.
import {
  GetObjectCommand,
  NoSuchKey,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from "@aws-sdk/client-s3";
import { folderOf, type JournalStore } from "../../telemetry/journal/store.ts";

const PREFIX = "journal/";

/** The journal on AWS. The bucket's lifecycle rule expires it. */
export class S3Store implements JournalStore {
  readonly #client: S3Client;
  readonly #bucket: string;

  constructor(client: S3Client, bucket: string) {
    this.#client = client;
    this.#bucket = bucket;
  }

  async put(hub: string, name: string, content: Uint8Array): Promise<void> {
    await this.#client.send(new PutObjectCommand({ Bucket: this.#bucket, Key: keyOf(hub, name), Body: content }));
  }

  async hubs(): Promise<string[]> {
    const hubs: string[] = [];
    const input = { Bucket: this.#bucket, Prefix: PREFIX, Delimiter: "/" };
    for await (const { CommonPrefixes = [] } of paginateListObjectsV2({ client: this.#client }, input))
      hubs.push(...CommonPrefixes.map(({ Prefix = "" }) => decodeURIComponent(Prefix.slice(PREFIX.length, -1))));
    return hubs;
  }

  async *names(hub: string, after: string): AsyncIterable<string> {
    const input = { Bucket: this.#bucket, Prefix: keyOf(hub, ""), StartAfter: keyOf(hub, after) };
    for await (const { Contents = [] } of paginateListObjectsV2({ client: this.#client }, input))
      yield* Contents.map(({ Key = "" }) => Key.slice(input.Prefix.length));
  }

  async get(hub: string, name: string): Promise<Uint8Array | undefined> {
    try {
      const { Body } = await this.#client.send(new GetObjectCommand({ Bucket: this.#bucket, Key: keyOf(hub, name) }));
      return await Body?.transformToByteArray();
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw error;
    }
  }
}

function keyOf(hub: string, name: string): string {
  return `${PREFIX}${folderOf(hub)}/${name}`;
}
