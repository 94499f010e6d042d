// bun.js CASE: what a script expects of Linux.
import { execSync, spawnSync } from "node:child_process";
import dns from "node:dns/promises";
import os from "node:os";

const cases = {
  lookup: async () => (await dns.lookup("model.jnipack.test")).address,
  resolve: async () => (await dns.resolve4("model.jnipack.test")).join(),
  absent: () => dns.lookup("absent.jnipack.test").catch((error) => error.code),
  https: async () => (await fetch("https://model.jnipack.test/hello")).text(),
  untrusted: () => fetch("https://model.jnipack.test:8443/hello").catch((error) => error.code),
  restart() {
    const options = { cwd: "/tmp", env: {}, encoding: "utf8" };
    const child = spawnSync(process.execPath, ["--print", "`again in ${process.cwd()}`"], options);
    return child.stdout + child.stderr;
  },
  shell: () => execSync("echo $((6 * 7)) >/tmp/answer && cat /tmp/answer | sed s/^/answer-/").toString(),
  user: () => `${os.userInfo().username} ${os.userInfo().uid} ${execSync("id -un")}`,
};
console.log((await cases[process.argv[2]]()).trim());
