// The view in the address, the links within a page, the keys, and print.
import assert from "node:assert/strict";
import { settled } from "./browser.js";
import { box, card, column, facts, on, press, status } from "./reader.js";

const focused = (page) => page.locator(":focus").getAttribute("aria-label");

/** All that the page shows, and how its controls are set. */
async function look(page) {
  await page.locator(".status").waitFor();
  await settled(page);
  return page.evaluate(() => [
    document.querySelector("main").innerText,
    [...document.querySelectorAll("input, select")].map((control) => control.value),
    document.querySelector("canvas.map").toDataURL(),
  ]);
}

function isInSight(locator) {
  return locator.evaluate((node) => {
    const { top } = node.getBoundingClientRect();
    return top >= 0 && top < innerHeight;
  });
}

on("report", "Back undoes each step, and a reload keeps them all", async (page) => {
  const stacks = card(page, "Largest stacks");
  const looks = [await look(page)];
  for (const step of [
    () => page.locator("#task").selectOption("uplink (3)"),
    () => page.getByLabel("Order").selectOption("Callees on top"),
    () => box(page, "xmalloc").first().dispatchEvent("click"),
    () => page.getByLabel("Search the flame graph").pressSequentially("top"),
    () => stacks.getByRole("button", { name: "Blocks" }).dispatchEvent("click"),
    () => stacks.getByRole("link", { name: "map" }).first().dispatchEvent("click"),
    () => page.getByLabel("Zoom in", { exact: true }).dispatchEvent("click"),
    () => page.getByLabel("Filter Dumps").fill("used & #1=%"),
  ]) {
    await step();
    looks.push(await look(page));
    assert.notDeepEqual(looks.at(-1), looks.at(-2));
  }
  await page.reload();
  assert.deepEqual(await look(page), looks.pop());
  while (looks.length > 0) {
    await page.goBack();
    assert.deepEqual(await look(page), looks.pop());
  }
});

on("large", "a link keeps a zoom into the narrow boxes", async (page) => {
  await page.locator(".box.remainder").first().dispatchEvent("click");
  const before = await status(page);
  assert.match(before, /narrower/);
  await page.reload();
  assert.equal(await status(page), before);
});

on("hostile", "names and all else in the address stay text", async (page) => {
  const [name] = facts.hostileNames;
  await page.getByText(name, { exact: true }).last().click();
  const keys = ["task", "heap", "zoom", "search", "block", "map", "region", "at", "sort.heap.pids"];
  const view = new URLSearchParams(keys.map((key) => [key, name]));
  await page.evaluate((hash) => (location.hash = hash), String(view));
  await settled(page);
  assert.ok((await page.locator(".scope").first().textContent()).includes(`no task “${name}”`));
  assert.equal(await page.getByLabel("Search the flame graph").inputValue(), name);
  assert.equal(await page.locator("script, img, b").count(), 2);
});

on("report", "a row leads to its function and to its block", async (page) => {
  const row = card(page, "Suspects").locator("tbody", { hasText: "packet_encode" }).first();
  await row.getByRole("link", { name: "graph" }).click();
  assert.ok(await isInSight(page.locator("#flame")));
  assert.deepEqual(await page.locator(".box.match").allTextContents(), ["packet_encode"]);

  const [oldest] = /0x[\da-f]+/.exec(await row.getByText("Oldest").locator("..").textContent());
  await row.getByRole("link", { name: "map" }).click();
  assert.ok(await isInSight(page.locator("#map")));
  assert.match(await page.locator(".map-details").textContent(), new RegExp(`at ${oldest}, `));
});

on("oom", "a failed allocation is on the first screen", async (page) => {
  assert.ok(await isInSight(card(page, "Failed allocations").locator(".row").first()));
});

on("hostile", "a warning leads to its meaning, and to its part", async (page) => {
  await page.getByRole("link", { name: "too-few-dumps" }).click();
  const meaning = page.locator("#warning-too-few-dumps");
  assert.ok(await isInSight(meaning));
  assert.match(await meaning.textContent(), /four whole dumps.*docs\/leaks\.md/);
  await page.getByRole("link", { name: "See “Leaks”" }).click();
  assert.ok(await isInSight(page.locator("#leaks")));
});

on("report", "a filter finds each word of an unfolded row", async (page) => {
  for (const title of ["Suspects", "Largest stacks", "Dumps"]) {
    const table = card(page, title);
    const row = table.locator("tbody").first();
    await row.locator(".row").dispatchEvent("click");
    await row.locator(".rest > a").evaluateAll((links) => links.forEach((link) => link.remove()));
    await row.locator(".long > .label").evaluateAll((all) => all.forEach((node) => node.remove()));
    const shown = await row.evaluate((body) => {
      const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
      const texts = [];
      while (walker.nextNode()) texts.push(walker.currentNode.data);
      return texts.join(" ");
    });
    await table.getByRole("searchbox").fill(shown);
    assert.equal(await table.locator(".row").count(), 1, shown);
  }
});

on("report", "/, t and Escape work from anywhere", async (page) => {
  const labels = await page
    .getByRole("searchbox")
    .evaluateAll((all) => all.map((b) => b.ariaLabel));
  for (const label of [...labels, labels[0]]) {
    await press(page, "/");
    assert.equal(await focused(page), label);
  }
  const isNarrowed = async () => (await page.locator("#task").inputValue()) !== "All tasks";
  for (const place of ["#task", "#flame input", ".flame", "canvas.map", ".plot"]) {
    await page.locator("#task").selectOption("uplink (3)");
    await page.locator(place).press("Escape");
    assert.equal(await isNarrowed(), false, place);
  }
  await press(page, "t", "ArrowDown");
  assert.equal(await focused(page), "Task");
  await page.locator("#flame input").pressSequentially("a/t");
  assert.equal(await page.locator("#flame input").inputValue(), "a/t");
  await press(page, "Escape");
  assert.equal(await page.locator("#flame input").inputValue(), "");
  assert.ok(await isNarrowed());
});

const printed = async (page) => {
  await page.getByLabel("Search the flame graph").fill("alloc");
  const rowsOnScreen = await page.locator(".row").count();
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 640, height: 900 });
  await settled(page);

  assert.equal(await page.locator("#chosen").innerText(), "Search the flame graph: alloc");
  assert.ok((await page.locator(".row").count()) > rowsOnScreen);
  assert.equal(await page.locator("[data-focus=more]").count(), 0);
  assert.match(await card(page, "Suspects").innerText(), /packet_encode \S*uplink\.c:\d+/);
  const stopped = card(page, "Settled: grew and stopped");
  assert.match(await stopped.innerText(), /neighbor_lookup \S+\.c:\d+/);
  const paper = await page.locator("#flame").evaluate((n) => getComputedStyle(n).backgroundColor);
  assert.equal(paper, "rgb(255, 255, 255)");
  assert.ok((await card(page, "Suspects").locator(".row").first().boundingBox()).height < 30);

  await page.emulateMedia({ media: "screen" });
  await settled(page);
  assert.equal(await page.locator(".row").count(), rowsOnScreen);
  assert.equal((await column(card(page, "Suspects"), "Site")).length, 6);
};
on("report", "prints whole and light", printed, { colorScheme: "dark" });
