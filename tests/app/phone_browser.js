// Debian's Chromium, with a phone's screen and touch. tests/real/app/chromium.rs sets the variables.
const { execSync } = require("child_process");
const { chromium } = require("playwright-core");

const UPRIGHT = { width: 393, height: 780 };

/** Returns playwright's browser, and a context whose pages are a phone's. Close the browser. */
async function openPhone() {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const context = await browser.newContext({ viewport: UPRIGHT, deviceScaleFactor: 2, isMobile: true, hasTouch: true });
  return { browser, context };
}

const shoot = (page, name) => page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });

module.exports = { UPRIGHT, openPhone, shoot };
