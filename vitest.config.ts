import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The longest files start first, so that the short ones fill the time beside them. */
const LONGEST = [/e2e/, /faults|mutants|install/, /rollout/, /api\//];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      [...LONGEST, /./].findIndex((pattern) => pattern.test(moduleId.replace(/.*\/test\//, "")));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "slow" ? "test/slow/*.test.ts" : "test/**/*.test.ts"],
    exclude: mode === "slow" ? [] : ["test/slow/**"],
    globalSetup: ["test/support/global-setup.ts"],
    setupFiles: ["test/support/setup.ts"],
    // The files of one worker share their modules, and through them a control plane.
    isolate: false,
    // Most quick tests wait more than they compute. The slow ones would starve each other's deadlines.
    maxWorkers: mode === "slow" ? 3 : 4,
    maxConcurrency: 8,
    sequence: { sequencer: LongestFirst },
    testTimeout: 600_000,
    hookTimeout: 900_000,
    env: {
      KUBECONFIG: "/dev/null",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "sandbox",
      AWS_SECRET_ACCESS_KEY: "sandbox",
      AWS_PROFILE: "",
      AWS_REGION: "us-east-1",
      AWS_ENDPOINT_URL: "http://127.0.0.1:9",
      AWS_CONFIG_FILE: "/dev/null",
      AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    },
  },
}));
