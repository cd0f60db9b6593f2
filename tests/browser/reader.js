// What the tests share: the pages that test_page.py wrote to the folder in PAGES, and ways to read them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { launch, openTab, settled } from "./browser.js";

export const folder = process.env.PAGES;
export const facts = JSON.parse(readFileSync(path.join(folder, "facts.json")));
const browser = await launch();
const { page, faults, visit } = await openTab(browser);
after(() => browser.close());

/** A test on a fresh copy of a page, which must also cause no fault. */
export function on(name, title, body, options = {}) {
  test(`${name}: ${title}`, async () => {
    await visit(path.join(folder, `${name}.html`), options);
    assert.deepEqual(faults, []);
    await body(page, faults);
    await settled(page);
    assert.deepEqual(faults, []);
  });
}

export const card = (page, title) =>
  page.locator(`.card:has(> .card-head > h3:text-is("${title}"))`);
export const box = (page, name) => page.locator(`.box:text-is("${name}")`);
export const status = (page) => page.locator(".status").textContent();
export const grouped = (number) => number.toLocaleString("en-US");

export async function column(table, heading) {
  const headings = await table.locator("thead").first().locator("tr > *").allTextContents();
  assert.ok(headings.includes(heading), `no column ${heading} among ${headings}`);
  return table.locator(`.row > :nth-child(${headings.indexOf(heading) + 1})`).allTextContents();
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
