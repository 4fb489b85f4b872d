// When each hub's watcher was last heard. A watcher may write only to queues, so the sweep keeps this for it.
import { PutObjectCommand, paginateListObjectsV2, type S3Client } from "@aws-sdk/client-s3";

const PREFIX = "heartbeats/";
const SILENT_AFTER_MS = 10 * 60_000;

export async function noteHeartbeat(s3: S3Client, Bucket: string, hub: string): Promise<void> {
  await s3.send(new PutObjectCommand({ Bucket, Key: PREFIX + hub, Body: new Uint8Array(1) }));
}

export async function silentHubs(s3: S3Client, Bucket: string, hubs: string[], now: number): Promise<string[]> {
  const silent = new Set(hubs);
  for await (const { Contents = [] } of paginateListObjectsV2({ client: s3 }, { Bucket, Prefix: PREFIX }))
    for (const { Key = "", LastModified } of Contents)
      if (now - Number(LastModified) < SILENT_AFTER_MS) silent.delete(Key.slice(PREFIX.length));
  return [...silent];
}
