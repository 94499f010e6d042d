// servers.js KEYS [DNS_PORT]: a scripted model over HTTPS, outside the app. It prints `ready`.
// The model calls its tools in turn and then repeats their results.
// DNS_PORT stands in for the launcher's forwarder on a machine that has no JVM.
const [keys, dnsPort] = process.argv.slice(2);
const ADDRESS = "127.0.0.7";
const COMMAND = "echo answer-$((6 * 7)) | cat";

function events(list) {
  const text = list.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  return new Response(text.join(""), { headers: { "content-type": "text/event-stream" } });
}

const summary = (results) => `The tools said: ${JSON.stringify(results)}`;

function chatCompletion({ messages, tools }) {
  const results = messages.filter((message) => message.role === "tool").map((message) => message.content);
  const calls = [
    { name: "shell", arguments: JSON.stringify({ command: COMMAND }) },
    { name: "grep", arguments: JSON.stringify({ pattern: "needle", path: "project" }) },
  ];
  const call = tools?.length && calls[results.length];
  const delta = call
    ? { tool_calls: [{ index: 0, id: `call_${results.length}`, type: "function", function: call }] }
    : { content: tools?.length ? summary(results) : "A title" };
  const chunk = (choice) => ({ id: "1", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] });
  return events([chunk({ delta }), chunk({ delta: {}, finish_reason: call ? "tool_calls" : "stop" }), "[DONE]"]);
}

function response({ input }) {
  const results = input.filter((item) => item.type === "function_call_output").map((item) => item.output);
  const call = { cmd: COMMAND, yield_time_ms: 30000 };
  const item = results.length
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: summary(results) }] }
    : { type: "function_call", call_id: "call_0", name: "exec_command", arguments: JSON.stringify(call) };
  return events([
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "1" } },
  ]);
}

for (const [port, name] of [[443, "trusted"], [8443, "untrusted"]]) {
  Bun.serve({
    hostname: ADDRESS,
    port,
    idleTimeout: 0,
    tls: { key: Bun.file(`${keys}/${name}.key`), cert: Bun.file(`${keys}/${name}.pem`) },
    routes: {
      "/hello": () => new Response("hello over HTTPS"),
      "/v1/chat/completions": async (request) => chatCompletion(await request.json()),
      "/v1/responses": async (request) => response(await request.json()),
    },
  });
}

function answerQuery(socket, query, port, address) {
  const nameEnd = query.indexOf(0, 12) + 1;
  const known = query.subarray(12, nameEnd).toString() === "\x05model\x07jnipack\x04test\0";
  const answered = known && query.readUInt16BE(nameEnd) === 1;
  const header = [query[0], query[1], 0x81, known ? 0x80 : 0x83, 0, 1, 0, Number(answered), 0, 0, 0, 0];
  const record = answered ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...ADDRESS.split(".").map(Number)] : [];
  socket.send(Buffer.from([...header, ...query.subarray(12, nameEnd + 4), ...record]), port, address);
}

if (dnsPort) await Bun.udpSocket({ hostname: "127.0.0.1", port: Number(dnsPort), socket: { data: answerQuery } });
console.log("ready");
