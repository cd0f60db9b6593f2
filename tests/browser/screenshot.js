// Takes a picture of the top of a page, for scripts/make-screenshot.
import { launch, openTab } from "./browser.js";

const [input, output] = process.argv.slice(2);
const browser = await launch();
const { page, faults, visit } = await openTab(browser);
await visit(input, { viewport: { width: 1120, height: 846 } });
await page.screenshot({ path: output });
await browser.close();
if (faults.length) throw new Error(faults.join("\n"));
