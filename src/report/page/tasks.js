// The tasks (or threads) of the report, their colours, and which one is chosen.
import { data } from "./data.js";
import { button, chooser, html, swatch } from "./dom.js";

const PALETTE_SIZE = 8;
const tasks = [];
const tasksByKey = new Map();
const taskListeners = [];
let chosen = null;

/** The colour of the thing with this rank. Past the palette's end, all are grey. */
export function colourOf(rank) {
  return rank < PALETTE_SIZE ? `var(--colour-${rank})` : "var(--colour-other)";
}

function ownersAreThreads() {
  return Boolean(data.profile) && data.profile.unit !== "bytes";
}

export function taskNoun() {
  return ownersAreThreads() ? "thread" : "task";
}

/** Finds or adds a task. Threads, and the tasks of two runs, are matched by name alone. */
export function taskOf(pid, name) {
  const namesake = pid === null && name !== null && tasks.find((task) => task.name === name);
  if (namesake) return namesake;

  const byName = name !== null && (ownersAreThreads() || Boolean(data.oldProfile));
  const key = byName ? name : pid;
  if (!tasksByKey.has(key)) tasksByKey.set(key, []);

  // A pid may be used again by another task, and a task that has exited may have lost its name.
  const namesakes = tasksByKey.get(key);
  let task = namesakes.find((known) => known.name === name || known.name === null || name === null);
  if (!task) {
    task = { pid: byName ? null : pid, name, colour: colourOf(tasks.length) };
    namesakes.push(task);
    tasks.push(task);
  }
  task.name ??= name;
  return task;
}

export function taskName(task) {
  return task.name ?? (task.pid === null ? `unknown ${taskNoun()}` : `pid ${task.pid}`);
}

export function taskTitle(task) {
  return task.name !== null && task.pid !== null ? `${task.name} (${task.pid})` : taskName(task);
}

/** Gives the heaviest tasks the colours. Call it before anything else asks for a task. */
export function rankTasks() {
  const weights = new Map();
  const weigh = (task, weight) => weights.set(task, (weights.get(task) ?? 0) + weight);
  for (const part of [data.profile ?? data.map, data.oldProfile]) {
    for (const [pid, name, weight] of part?.labels ?? []) weigh(taskOf(pid, name), weight);
  }
  for (const { pid, name, bytes } of data.usage?.tasks ?? []) {
    weigh(taskOf(pid, name), Math.max(...bytes));
  }
  tasks.sort((a, b) => weights.get(b) - weights.get(a));
  tasks.forEach((task, rank) => (task.colour = colourOf(rank)));
}

/** Null while all tasks are shown. */
export function chosenTask() {
  return chosen;
}

export function chooseTask(task) {
  chosen = task;
  for (const listener of taskListeners) listener();
}

export function onTaskChoice(listener) {
  taskListeners.push(listener);
}

/** A button that chooses the task, or all tasks again. */
export function taskButton(task, label = taskName(task)) {
  const choose = () => chooseTask(chosen === task ? null : task);
  return button([swatch(task.colour), html("span", {}, label)], choose, {
    class: "task",
    "aria-pressed": chosen === task,
    "data-focus": `task-${tasks.indexOf(task)}`,
    title: chosen === task ? `Show all ${taskNoun()}s` : `Show only ${taskTitle(task)}`,
  });
}

/** Runs `redraw`, and hands the keyboard's focus on to the new copy of the button that had it. */
export function keepingFocus(container, redraw) {
  const active = document.activeElement;
  const key = container.contains(active) && active.dataset.focus;
  redraw();
  if (key) container.querySelector(`[data-focus="${key}"]`)?.focus({ preventScroll: true });
}

/** The list in the page's header; null if there is nothing to choose from. */
export function taskChooser() {
  if (tasks.length < 2) return null;
  const options = [`All ${taskNoun()}s`, ...tasks.map(taskTitle)];
  const list = chooser(`Show one ${taskNoun()}`, options, (index) =>
    chooseTask(tasks[index - 1] ?? null),
  );
  list.id = "task";
  onTaskChoice(() => {
    list.selectedIndex = tasks.indexOf(chosen) + 1;
    list.classList.toggle("active", chosen !== null);
  });
  return list;
}
