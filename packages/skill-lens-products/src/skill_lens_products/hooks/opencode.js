// OpenCode has no command hooks, so this plugin runs the one in SKILL_LENS_HOOK for it.
import { execFile } from "node:child_process";

const parents = new Map();

function ask(stage, session, details) {
  const parent = parents.get(session);
  const agents = parent ? { agent: session, parent: parents.has(parent) ? parent : "" } : {};
  return new Promise((resolve, reject) => {
    const hook = execFile("/bin/sh", ["-c", process.env.SKILL_LENS_HOOK], (error, answer) =>
      error ? reject(error) : resolve(answer),
    );
    hook.stdin.on("error", reject).end(JSON.stringify({ stage, ...agents, ...details }));
  }).then(JSON.parse);
}

export const Guards = async () => ({
  "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
    const { reason } = await ask("pre_tool", sessionID, { tool, callID, args });
    if (reason) throw new Error(reason);
  },
  "tool.execute.after": async ({ tool, sessionID, callID }, result) => {
    const output = result?.output ?? result?.content ?? "";
    await ask("post_tool", sessionID, { tool, callID, output });
  },
  event: async ({ event: { type, properties } }) => {
    const { info, part } = properties ?? {};
    if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID);
    // A call that throws never reaches `tool.execute.after`.
    if (type === "message.part.updated" && part.state?.status === "error") {
      const { tool, callID, sessionID, state } = part;
      await ask("post_tool", sessionID, { tool, callID, error: state.error }).catch(() => {});
    }
  },
});
