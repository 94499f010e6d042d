// An Agent Client Protocol client: it starts the agent that its arguments name, and opens a session.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const agent = spawn(process.argv[2], process.argv.slice(3), { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface({ input: agent.stdout })[Symbol.asyncIterator]();
let lastId = 0;

async function call(method, params) {
  agent.stdin.write(JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params }) + "\n");
  for (;;) {
    const message = JSON.parse((await lines.next()).value);
    if (message.id === lastId) return message;
  }
}

const hello = await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
console.log("agent", hello.result.agentInfo.version);
// opencode answers with an error while its plugins take over five seconds, as on a slow machine.
for (let attempt = 0; attempt < 10; attempt++) {
  const answer = await call("session/new", { cwd: `${process.env.HOME}/project`, mcpServers: [] });
  console.log("session", answer.result?.sessionId ?? JSON.stringify(answer.error));
  if (answer.result) break;
}
agent.stdin.end();
agent.kill();
