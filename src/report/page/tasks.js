// The tasks (or threads) of the report, their colours, and which one is chosen.
import { data } from "./data.js";
import { button, html, swatch } from "./dom.js";
import { changeView, chooser, viewValue } from "./view.js";

const PALETTE_SIZE = 8;
const tasks = [];
const tasksByKey = new Map();
const tasksById = new Map();

/** The colour of the thing with this rank. Past the palette's end, all are grey. */
export function colourOf(rank) {
  return rank < PALETTE_SIZE ? `var(--colour-${rank})` : "var(--colour-other)";
}

export function taskNoun() {
  return data.isPerf ? "thread" : "task";
}

/** Finds or adds a task. The program says whether its name or its pid alone tells it apart. */
export function taskOf(pid, name) {
  const namesake = pid === null && name !== null && tasks.find((task) => task.name === name);
  if (namesake) return namesake;

  const match = data.slices?.match;
  const byName = name !== null && (data.isPerf || match === "name");
  const key = byName ? name : pid;
  if (!tasksByKey.has(key)) tasksByKey.set(key, []);

  // A pid may be used again by another task, and a task that has exited may have lost its name.
  const namesakes = tasksByKey.get(key);
  const fits = (known) => match === "pid" || known.name === name || !known.name || !name;
  let task = namesakes.find(fits);
  if (!task) {
    // What stands for it in the address.
    let id = namesakes.length ? `${key}:${name}` : String(key ?? "unknown");
    while (tasksById.has(id)) id += "'";
    task = { id, pid: byName ? null : pid, name, colour: colourOf(tasks.length) };
    task.serial = tasks.length;
    namesakes.push(task);
    tasks.push(task);
    tasksById.set(id, task);
  }
  task.name ??= name;
  return task;
}

export function taskName(task) {
  if (task.isGuess) return `${task.name} (guessed)`;
  return task.name ?? (task.pid === null ? `unknown ${taskNoun()}` : `pid ${task.pid}`);
}

export function taskTitle(task) {
  if (task.name === null || task.pid === null) return taskName(task);
  return `${task.name} (${task.pid}${task.isGuess ? ", guessed" : ""})`;
}

/** The name, with the pid if another task has that name too. */
function distinctName(task) {
  const isShared = tasks.some((other) => other !== task && other.name === task.name);
  return isShared ? taskTitle(task) : taskName(task);
}

function ownersIn(rows) {
  return rows.flatMap(({ owners = [], cells, below = [] }) => [
    ...owners.filter(([pid, name]) => pid !== null || name !== null),
    ...ownersIn([...below, ...cells.flatMap((cell) => cell?.rows ?? [])]),
  ]);
}

/** Gives the heaviest tasks the colours. Call it before anything else asks for a task. */
export function rankTasks() {
  const weights = new Map();
  const weigh = (task, weight) => weights.set(task, (weights.get(task) ?? 0) + weight);
  for (const part of [data.profile ?? data.map, data.oldProfile]) {
    for (const [pid, name, weight, isGuess] of part?.labels ?? []) {
      weigh(Object.assign(taskOf(pid, name), { isGuess }), weight);
    }
  }
  for (const { pid, name, bytes } of data.usage?.tasks ?? []) {
    weigh(taskOf(pid, name), Math.max(...bytes));
  }
  for (const [, , label] of data.slices?.list ?? []) if (label) weigh(taskOf(...label), 0);
  for (const result of Object.values(data.parts ?? [data.result])) {
    for (const label of ownersIn(result.rows)) weigh(taskOf(...label), 0);
  }
  tasks.sort((a, b) => weights.get(b) - weights.get(a));
  tasks.forEach((task, rank) => (task.colour = colourOf(rank)));
}

/** Null while all tasks are shown. */
export function chosenTask() {
  return tasksById.get(viewValue("task")) ?? null;
}

export function chooseTask(task) {
  if (task || viewValue("task")) changeView({ task: task?.id ?? null, zoom: null, block: null });
}

/** A button that chooses the task, or all tasks again. */
export function taskButton(task, label = distinctName(task)) {
  const isChosen = chosenTask() === task;
  const choose = () => chooseTask(isChosen ? null : task);
  return button([swatch(task.colour), html("span", {}, label)], choose, {
    class: "task",
    "aria-pressed": isChosen,
    "data-focus": `task-${task.serial}`,
    title: isChosen ? `Show all ${taskNoun()}s` : `Show only ${taskTitle(task)}`,
  });
}

/** The list in the page's header; null if there is nothing to choose from. */
export function taskChooser() {
  if (tasks.length < 2) return null;
  const options = [[null, `All ${taskNoun()}s`], ...tasks.map((t) => [t.id, taskTitle(t)])];
  const label = data.isPerf ? "Thread" : "Task";
  const list = chooser("task", label, options, { zoom: null, block: null });
  list.id = "task";
  return list;
}
