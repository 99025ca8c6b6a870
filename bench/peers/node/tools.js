// The seven tools, as in ../internal/peer/tools.go. Each returns [text, structuredContent].
import { connect } from "@nats-io/transport-node";

const nats = await connect({ servers: process.env.NATS_URL });

function need(holds, reason) {
  if (!holds) throw new Error(reason);
}

async function ask(subject, request) {
  const reply = (await nats.request(subject, JSON.stringify(request), { timeout: 8000 })).json();
  need(reply.ok === true, "bad_reply");
  return reply;
}

async function page(subject, { limit = 20, offset = 0 }, request) {
  need(limit >= 1 && limit <= 500 && offset >= 0, "invalid_arguments");
  const { data } = await ask(subject, { limit, offset, ...request });
  const tasks = data.tasks.map(({ id, title, status, priority, context, labels, due_date }) =>
    ({ id, title, status, priority, context, labels, due_date }));
  const lines = tasks.map((t) =>
    `\n- ${t.title} (${t.status}, ${t.priority}, ${t.context}, ${t.labels.join(", ")}, due ${t.due_date}) id ${t.id}`);
  const total = data.total_count;
  const next = offset + tasks.length;
  return [`${tasks.length} of ${total} tasks:${lines.join("")}`, { tasks, total, next_offset: next < total ? next : undefined }];
}

export const tools = {
  async bridge_chat({ query }) {
    const { data } = await ask("bridge.chat", { query });
    need(data.response, "bad_reply");
    return [data.response];
  },

  gtd_task_list: (args) => page("bridge.task.list", args, { sort: "created_at", order: "desc" }),

  async gtd_task_create({ title, description, priority, context, labels }) {
    need(title && [...title].length <= 255, "invalid_arguments");
    const { data: { task_id } } = await ask("bridge.task.create", { title, description, priority, context, labels });
    need(task_id, "bad_reply");
    return [`Created task ${task_id}: ${title}`, { task_id }];
  },

  async gtd_task_complete({ task_id }) {
    need(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(task_id), "invalid_arguments");
    await ask("bridge.task.complete", { task_id });
    return [`Completed task ${task_id}`, { task_id }];
  },

  gtd_task_search: (args) =>
    page("bridge.task.search", args, { query: args.query, filters: { status: args.status, context: args.context } }),

  async internal_docs_query({ query, limit = 5 }) {
    need(limit >= 1 && limit <= 50, "invalid_arguments");
    const reply = await ask("bridge.internal_docs.query", { query, limit });
    const results = reply.results.map(({ heading, content }) => ({ title: heading, content }));
    return [results.map((r) => `${r.title}\n${r.content}\n`).join(""), { results }];
  },

  async random_roll({ notation }) {
    need(/^\d{0,3}d\d{1,4}([+-](\d{0,3}d)?\d{1,4})*$/.test(notation), "invalid_arguments");
    const { data: { rolls, total } } = await ask("bridge.random.roll", { notation });
    need(typeof total === "number", "bad_reply");
    return [`Rolled ${notation}: ${total} [${rolls.join(" ")}]`, { notation, rolls, total }];
  },
};
