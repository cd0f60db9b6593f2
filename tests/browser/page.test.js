// Uses the pages that test_page.py wrote to the folder in PAGES, as a reader would.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import path from "node:path";
import { settled } from "./browser.js";
import { box, card, column, facts, folder, grouped, on, press, status } from "./reader.js";

/** Whether the heap map has a pixel in the colour of that task's button. */
function mapShows(page, task) {
  return page.locator(`.key .task:has-text("${task}") .swatch`).evaluate((swatch) => {
    const wanted = getComputedStyle(swatch).backgroundColor.match(/\d+/g).map(Number);
    const map = document.querySelector("canvas.map");
    const copy = new OffscreenCanvas(map.width, map.height).getContext("2d");
    copy.drawImage(map, 0, 0);
    const { data } = copy.getImageData(0, 0, map.width, map.height);
    return data.some((_, at) => at % 4 === 0 && wanted.every((part, i) => data[at + i] === part));
  });
}

async function fitsPaper(page) {
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 640, height: 900 });
  await settled(page);
  const jutting = await page.locator(".card :is(svg, canvas, table, pre)").evaluateAll((all) => {
    const right = (node) => node.getBoundingClientRect().right;
    const wide = all.filter((node) => right(node) > right(node.closest(".card")));
    return wide.map((node) => node.textContent.slice(0, 80));
  });
  assert.deepEqual(jutting, []);
  assert.equal(await page.locator("thead button").count(), 0);
}

for (const file of readdirSync(folder).filter((name) => name.endsWith(".html"))) {
  const fits = async (page) => {
    assert.equal(await page.locator("#no-script").count(), 0);
    const text = await page.locator("main").textContent();
    assert.doesNotMatch(text, /undefined(?! instruction)|NaN|null|\[object/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    const names = page.locator(".row > .strong > *, .row .task");
    assert.deepEqual(
      await names.evaluateAll((all) =>
        all.filter((n) => n.getBoundingClientRect().right > innerWidth).map((n) => n.textContent),
      ),
      [],
    );
    if (file !== "large.html") await fitsPaper(page);
  };
  const options = { viewport: { width: 375, height: 800 }, colorScheme: "dark" };
  on(path.basename(file, ".html"), "is drawn, and fits a phone and paper", fits, options);
}

on("report", "leads with the verdict, and has each planted leak with its series", async (page) => {
  assert.match(await page.locator("#summary .badge").textContent(), /fail/);
  const suspects = card(page, "Suspects");
  assert.equal((await column(suspects, "Site")).length, 6);
  assert.equal((await column(suspects, "Bytes"))[0], "2,352");
  assert.equal(await suspects.locator(".spark").first().locator("rect").count(), 8);
});

on("oom", "puts warnings before every picture and table", async (page) => {
  const top = async (selector) => (await page.locator(selector).first().boundingBox()).y;
  assert.ok((await top("#warnings")) < (await top(".card")));
});

on("report", "the usage chart follows the pointer and the keys", async (page) => {
  const total = () => page.locator(".legend tfoot td").first().textContent();
  assert.equal(await page.locator(".plot polygon").count(), 7);
  assert.equal(await total(), "20,168");
  await page.locator(".plot").hover({ position: { x: 64, y: 100 } });
  assert.equal(await total(), "12,528");
  await page.locator(".plot").press("ArrowRight");
  assert.equal(await total(), "13,512");
});

on("report", "tables sort, filter, unfold and show more", async (page) => {
  const stacks = card(page, "Largest stacks");
  const blocks = async () => (await column(stacks, "Blocks")).map(Number);
  await stacks.getByRole("button", { name: /^Show \d+ more/ }).click();
  assert.equal(
    (await blocks()).reduce((a, b) => a + b),
    68,
  );
  await stacks.getByRole("button", { name: "Blocks" }).click();
  assert.deepEqual((await blocks()).slice(0, 3), [16, 8, 8]);
  await press(page, "Enter");
  assert.equal((await blocks())[0], 1);

  await stacks.getByRole("searchbox").fill("XMALLOC uplink");
  assert.deepEqual(await column(stacks, "Site"), ["packet_encode"]);
  await stacks.getByText("packet_encode", { exact: true }).click();
  assert.match(await stacks.locator("li.site").textContent(), /packet_encode.*uplink\.c:\d+/);
  await stacks.getByRole("button", { name: "Details" }).press("Enter");
  assert.equal(await stacks.locator("ol.frames").count(), 0);
});

on("report", "choosing a task filters the rest, and Escape undoes it", async (page) => {
  assert.ok(await mapShows(page, "sensord"));
  await page.locator(".legend").getByRole("button", { name: "uplink" }).click();
  assert.deepEqual(await column(card(page, "Suspects"), "Site"), [
    "packet_encode",
    "topic_subscribe",
  ]);
  assert.deepEqual(await column(card(page, "Tasks"), "Bytes"), ["4,216"]);
  assert.equal(await status(page), "uplink: 4,216 bytes in 17 blocks");
  assert.equal(await page.locator(".plot polygon").count(), 1);
  assert.equal(await page.locator("#task").inputValue(), "uplink (3)");
  assert.deepEqual(
    [await mapShows(page, "uplink"), await mapShows(page, "sensord")],
    [true, false],
  );
  assert.equal(await page.locator(":focus").textContent(), "uplink");

  await press(page, "Escape");
  assert.equal(await status(page), "all: 20,168 bytes in 68 blocks");
});

on("report", "the flame graph zooms, searches and turns over", async (page) => {
  await box(page, "packet_encode").hover();
  assert.match(await page.locator("#tip").textContent(), /1,984 bytes in 8 blocks, 9\.8% of all/);
  await box(page, "packet_encode").click();
  const width = async (name) => (await box(page, name).boundingBox()).width;
  assert.equal(await width("packet_encode"), await width("all"));
  assert.equal(await box(page, "netmgr").count(), 0);
  await page.getByRole("button", { name: "Reset zoom" }).click();

  await page.getByRole("searchbox", { name: "Search the flame graph" }).fill("xmalloc");
  assert.equal(await page.locator(".box.match").count(), 3);
  assert.equal(
    await page.locator(".found").textContent(),
    "3,600 bytes in 15 blocks, 17.9% of all",
  );

  await page.getByLabel("Order").selectOption("Callees on top");
  assert.equal(await page.locator(".box").nth(1).textContent(), "mm_malloc");
});

on("report", "works by keyboard alone", async (page) => {
  await press(page, "t", "ArrowDown", "ArrowDown");
  assert.equal(await status(page), "uplink: 4,216 bytes in 17 blocks");
  await press(page, "Home", "Tab", "/");
  assert.equal(await page.locator(":focus").getAttribute("type"), "search");

  const reach = async (selector) => {
    for (let tabs = 0; tabs < 200 && !(await page.locator(`${selector}:focus`).count()); tabs++) {
      await press(page, "Tab");
    }
  };
  await reach(".flame");
  await press(page, "ArrowDown", "ArrowRight", "ArrowRight", "Enter");
  assert.match(await status(page), /^sensord: 2,912 bytes/);
  assert.equal(await box(page, "uplink").count(), 0);
  await press(page, "Escape");
  assert.equal(await box(page, "uplink").count(), 1);

  await reach("canvas.map");
  await press(page, "ArrowRight", "ArrowRight");
  assert.match(await page.locator(".map-details").textContent(), /^88 bytes at 0x200000e8/);
});

on("report", "the map names a block, and walks those that split free space", async (page) => {
  const details = () => page.locator(".map-details").textContent();
  await page.locator("canvas.map").click({ position: { x: 600, y: 16 } });
  assert.match(await details(), /^2,096 bytes at 0x20000140, held by Idle_Task.*task_create/);
  await page.getByRole("button", { name: "Next ▼" }).click();
  assert.match(await details(), new RegExp(`at ${facts.firstPin}, .*It splits`));

  const picture = () => page.locator("canvas.map").evaluate((canvas) => canvas.toDataURL());
  const before = await picture();
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.notEqual(await picture(), before);
});

on("report", "the theme follows the system, and the button", async (page) => {
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  await settled(page);
  assert.notEqual(await paper(), light);
  assert.ok(await mapShows(page, "Idle_Task"));
  await page.getByRole("button", { name: "Light" }).click();
  assert.equal(await paper(), light);
});

on("report", "the policy refuses a script that is not the page's own", async (page, faults) => {
  await assert.rejects(page.addScriptTag({ content: "document.title = 'taken'" }));
  assert.equal(await page.title(), "heaptally report cortex-m.log");
  await settled(page);
  faults.length = 0;
});

on("diff", "the flame graph keeps what is gone, and colours by change", async (page) => {
  const hue = (name) => box(page, name).evaluate((node) => node.style.getPropertyValue("--hue"));
  await box(page, "sample_new").hover();
  assert.match(await page.locator("#tip").textContent(), /-2,352 bytes, from 2,352 bytes to 0/);
  assert.equal(await hue("sample_new"), "var(--shrank)");
  assert.equal(await hue("neighbor_lookup"), "var(--grew)");
  assert.equal(await hue("task_create"), "var(--colour-other)");
});

on("hostile", "task names are shown as text", async (page) => {
  assert.deepEqual((await column(card(page, "Tasks"), "Task")).reverse(), facts.hostileNames);
  for (const name of facts.hostileNames) {
    await page.locator(".flame").getByText(name, { exact: true }).hover();
    assert.equal(await page.locator("#tip strong").textContent(), name);
  }
  assert.equal(await page.locator("script, img, b").count(), 2);
});

on("hostile-perf", "function names are shown as text", async (page) => {
  const names = await column(card(page, "Functions"), "Function");
  assert.deepEqual(names.slice(0, -1).sort(), [...facts.hostileNames].sort());
  await page.getByRole("searchbox", { name: "Search the flame graph" }).fill("</script>");
  assert.equal(await page.locator(".box.match").count(), 2);
  assert.equal(await page.locator("script, img").count(), 2);
});

on("perf-top", "threads are chosen by name, and callers unfold", async (page) => {
  assert.equal(await status(page), "all: 0.100 s in 100 samples");
  await page.getByLabel("Thread", { exact: true }).selectOption("worker");
  assert.equal(await status(page), "worker: 0.070 s in 70 samples");
  const functions = card(page, "Functions");
  await functions.getByRole("button", { name: "Details" }).first().click();
  assert.deepEqual(await column(functions.locator(".details"), "Function"), ["parse", "main"]);
});

on("perf-diff", "the flame graph has the table's names and seconds", async (page) => {
  await box(page, "render").click();
  assert.equal(await status(page), "render: -1.700 s, from 2.000 s to 0.300 s");
  assert.equal((await column(card(page, "Functions"), "Change"))[0], "-1.700");
});

on("perf-buckets", "bars are to scale, and every row names its bucket", async (page) => {
  const width = async (label) => (await page.getByLabel(label).boundingBox()).width;
  const ratio = (await width("new, alloc: 0.070 s")) / (await width("old, other: 0.100 s"));
  assert.equal(ratio.toFixed(2), "0.70");
  const shares = page.locator('.card:has(th:has-text("Change"))');
  assert.deepEqual(await column(shares, "Bucket"), ["alloc", "alloc", "other", "other"]);
});

on("perf-heatmap", "has the picture", async (page) => {
  assert.match(await page.locator(".picture svg").textContent(), /helper/);
});

on("large", "is exact, and builds only what is in sight", async (page) => {
  const { bytes, task, taskBytes, taskBlocks } = facts.large;
  const elements = () => page.evaluate(() => document.querySelectorAll("*").length);
  assert.equal(await status(page), `all: ${grouped(bytes)} bytes in 100,000 blocks`);
  assert.ok((await elements()) < 10000);

  const lump = page.locator(".box.remainder").first();
  const depth = (await page.locator(".flame > div").boundingBox()).height;
  await lump.click();
  assert.match(await status(page), /^\d+ narrower: /);
  assert.ok((await page.locator(".flame > div").boundingBox()).height > depth);

  await page.locator("#task").selectOption(task);
  assert.equal(
    await status(page),
    `${task}: ${grouped(taskBytes)} bytes in ${grouped(taskBlocks)} blocks`,
  );
  const stacks = card(page, "Largest stacks");
  await stacks.getByRole("searchbox").fill(facts.large.frame);
  assert.deepEqual(await column(stacks, "Bytes"), [grouped(facts.large.frameBytes)]);

  await page.locator("canvas.map").press("ArrowRight");
  await press(page, "+", "+", "ArrowDown");
  assert.match(await page.locator(".map-details").textContent(), new RegExp(`held by ${task}\\.`));
  assert.ok((await elements()) < 10000);
});

on("totals", "the chart counts readings, and its heap is no task", async (page) => {
  const chart = card(page, "Heap use over the readings");
  assert.match(await chart.locator(".legend").textContent(), /^Reading 8.*heap350\+350$/);
  assert.equal(await chart.getByRole("button").count(), 0);
});

on("holders", "a holder leads to its box, which no task colours", async (page) => {
  await page.locator(".row", { hasText: "g_event_log" }).getByText("graph").click();
  assert.deepEqual(await page.locator(".box.match").allTextContents(), ["g_event_log"]);
  assert.doesNotMatch(await page.locator("#flame .key").textContent(), /task/);
});
