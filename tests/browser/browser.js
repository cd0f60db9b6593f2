// Starts Chromium, and opens pages under watch.
import { existsSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch() {
  const executablePath = process.env.PATH.split(path.delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => path.join(folder, name)))
    .find((file) => existsSync(file));
  if (!executablePath) throw new Error("chromium is not on PATH");
  return chromium.launch({ executablePath, args: OFFLINE_FLAGS });
}

/** Waits until what is drawn on the next frames is there. */
export function settled(page) {
  return page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });
}

/**
 * A tab, and `visit(file, options)` to show a page in it. `faults` collects what no page may do:
 * log, throw, open a dialog, or ask for another file.
 */
export async function openTab(browser) {
  const page = await browser.newPage();
  const faults = [];
  let url = null;
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  page.on("request", (request) => request.url() === url || faults.push(`get: ${request.url()}`));
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });

  async function visit(file, { viewport = { width: 1280, height: 900 }, colorScheme = "light" }) {
    url = pathToFileURL(file).href;
    faults.length = 0;
    await page.setViewportSize(viewport);
    await page.emulateMedia({ media: null, colorScheme });
    await page.goto(url);
    await page.locator("#no-script").waitFor({ state: "detached" });
    await settled(page);
  }
  return { page, faults, visit };
}
