// With a task or a heap chosen, a page shows what the command line prints for it: see figures.py.
import assert from "node:assert/strict";
import { facts, on } from "./reader.js";

/** Runs in the page: makes a choice with the header's lists, and reads all that it shows. */
function chooseAndRead({ task, heap, tables }) {
  for (const [list, text] of [
    [document.querySelector("select[aria-label=Heap]"), heap],
    [document.getElementById("task"), task],
  ]) {
    if (!list && !text) continue;
    list.selectedIndex = text
      ? [...list.options].findIndex((option) => option.text.replace(", guessed", "") === text)
      : 0;
    list.dispatchEvent(new Event("change"));
  }
  const read = ([id, columns]) => {
    const table = document.getElementById(`table.${id}`);
    for (let more; (more = table.querySelector("[data-focus=more]"));) more.click();
    const texts = (label) =>
      [...table.querySelectorAll(`.row > [data-label="${label}"]`)].map((td) => td.textContent);
    return [id, Object.fromEntries(Object.keys(columns).map((label) => [label, texts(label)]))];
  };
  return {
    tables: Object.fromEntries(Object.entries(tables).map(read)),
    sentences: [...document.querySelectorAll(".prose")].map((p) => p.textContent).join("\n"),
    flame: document.querySelector(".status")?.textContent,
  };
}

for (const [name, views] of Object.entries(facts.figures)) {
  on(name, "has the command line's figures for every task and heap", async (page) => {
    assert.ok(views.length > 0);
    for (const view of views) {
      const shown = await page.evaluate(chooseAndRead, view);
      const choice = `task ${view.task}, heap ${view.heap}`;
      assert.deepEqual({ choice, ...shown.tables }, { choice, ...view.tables });
      for (const line of view.lines) {
        assert.ok(shown.sentences.includes(line), `${choice}: no "${line}" in ${shown.sentences}`);
      }
      if (view.flame) assert.ok(shown.flame.includes(view.flame), `${choice}: ${shown.flame}`);
    }
  });
}

on("two-heaps", "says which figures are still those of all", async (page) => {
  assert.equal(await page.locator(".scope").count(), 0);
  await page.getByLabel("Task", { exact: true }).selectOption("radio (2)");
  await page.getByLabel("Heap", { exact: true }).selectOption("Umem");
  for (const part of ["#summary", "#space", "#dumps"]) {
    const remark = await page.locator(`${part} .scope`).textContent();
    assert.equal(remark, "These figures are of all tasks and heaps.");
  }
  assert.equal(await page.locator(":is(#heap, #leaks) .scope").count(), 0);
  assert.equal(await page.locator("#space .section").count(), 1);
  assert.match(await page.locator("#map .regions").textContent(), /^Umem at 0x30000000/);
});
