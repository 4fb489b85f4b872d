// The settings that every AWS client shares.
/** Every call to AWS has a deadline. */
export const AWS_SETTINGS = {
  requestHandler: { connectionTimeout: 3000, requestTimeout: 10_000, throwOnRequestTimeout: true },
};

/** Where serverless.yml puts a stage's parameters. */
export function parametersOf(stage: string): string {
  return `/tender/${stage}`;
}
