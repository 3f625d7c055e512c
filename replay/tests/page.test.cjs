// Run by bridge/tests/record/replay.rs, which writes the pages.

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const puppeteer = require("puppeteer-core");

const { CHROMIUM, RUN_PAGE, CROWD_PAGE, BUSY_PAGE, EDIT_PAGE, REPLAY_SCREENSHOTS } = process.env;
const { SURVEY_PAGE, BARE_PAGE, IMPORTED_PAGE } = process.env;
let browser;

before(async () => {
  // Chromium's sandbox does not start as root or in most containers.
  browser = await puppeteer.launch({ executablePath: CHROMIUM, args: ["--no-sandbox"] });
});
after(() => browser.close());

/** Opens a page offline, and fails the test on any error or request. */
async function open(context, file) {
  const page = await browser.newPage();
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on(
    "request",
    (request) => /^(file|data):/.test(request.url()) || trouble.push(request.url()),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  page.setDefaultTimeout(120_000);
  await page.setViewport({ width: 1280, height: 800 });
  await page.setOfflineMode(true);
  await page.goto(pathToFileURL(file).href);
  await page.waitForSelector("body[data-time]");
  return page;
}

const drawn = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

async function texts(page, selector) {
  await drawn(page);
  const read = (nodes) => nodes.map((node) => node.innerText.replace(/\s+/g, " ").trim());
  return page.$$eval(selector, read);
}

const scrub = (page, position) =>
  page.$eval(
    "#scrubber",
    (scrubber, value) => Object.assign(scrubber, { value }).dispatchEvent(new Event("input")),
    position,
  );

async function picture(page, name) {
  await drawn(page);
  if (REPLAY_SCREENSHOTS) await page.screenshot({ path: `${REPLAY_SCREENSHOTS}/${name}.png` });
}

test("the scrubber shows the tree as it stood, with each agent's cost", async (context) => {
  const page = await open(context, RUN_PAGE);
  assert.deepEqual(await texts(page, ".row .status"), ["✓ done", "✓ done", "✗ failed", "! lost"]);
  await scrub(page, 350);
  assert.deepEqual(await texts(page, ".row"), [
    "pi ● running Agent Explore auth",
    "Explore Find refresh_token, with PASSWORD=*** ~$0.08 ● running",
    "Subagent 1 $0.25 ● running Bash cargo test",
  ]);
});

test("a delegation is under its step, and is built only when opened", async (context) => {
  const page = await open(context, RUN_PAGE);
  assert.match((await texts(page, ".call:has(+ .agent)"))[0], /^Agent Explore auth/);
  assert.equal(await page.$(".agent .agent[open], .agent .agent .inside"), null);
  await page.click(".call + .agent > summary");
  assert.deepEqual(await texts(page, ".agent .agent .reply .text"), [
    "It expires in the middleware.",
  ]);
});

test("search opens closed panels, and agents' text stays text", async (context) => {
  const page = await open(context, RUN_PAGE);
  await page.keyboard.type("/</SCRIPT><img\n");
  assert.deepEqual(await texts(page, "#hits"), ["1 of 3"]);
  assert.match((await texts(page, ".current pre"))[1], /^<\/script><img src=x/);
  assert.equal(await page.evaluate(() => CSS.highlights.get("match").size), 1);
  await page.keyboard.press("n");
  assert.equal(await page.$("img"), null);
  assert.equal(await page.title(), "pi – replay");
});

test("the keyboard reaches the tree, the panels, time and zoom", async (context) => {
  const page = await open(context, RUN_PAGE);
  const focused = () => page.evaluate(() => document.activeElement.id);
  for (let tabs = 0; tabs < 10 && (await focused()) !== "tree"; tabs++)
    await page.keyboard.press("Tab");
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "Enter"])
    await page.keyboard.press(key);
  assert.deepEqual(await texts(page, ".current > summary .name"), ["Subagent 1"]);
  await page.keyboard.type(",,++");
  assert.deepEqual(await texts(page, "#clock, #zoom"), ["0:12.0 / 0:20.0", "4×"]);
  await page.keyboard.type("0p");
  await page.waitForFunction(() => document.getElementById("scrubber").valueAsNumber > 610);
});

test("a click on the timeline opens that call, in light and in dark", async (context) => {
  const page = await open(context, RUN_PAGE);
  const box = await (await page.$("#canvas")).boundingBox();
  await page.mouse.click(340 + (924 * 7.5) / 20, box.y + 26 + 2.5 * 24);
  assert.deepEqual(await texts(page, ".current pre"), ["cargo test", "1 test failed"]);
  const backgrounds = [];
  for (const value of ["light", "dark"]) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
    await picture(page, value);
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.deepEqual(backgrounds, ["rgb(255, 255, 255)", "rgb(18, 21, 26)"]);
  await page.setViewport({ width: 420, height: 800 });
  await picture(page, "narrow");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
});

test("an edit is a diff, and its agent lists the files that it changed", async (context) => {
  const page = await open(context, EDIT_PAGE);
  await page.click(".agent .agent > summary");
  assert.deepEqual(await texts(page, ".files > summary"), ["Changed 1 file a.rs +1 −1"]);
  await page.click(".call > summary");
  assert.deepEqual(await texts(page, ".removed, .added"), ["-two", "+<b>2</b>"]);
  await picture(page, "edit");
});

test("a run ends when its agents do, and delegations have their tasks", async (context) => {
  const page = await open(context, BUSY_PAGE);
  assert.deepEqual(await texts(page, "#story > .agent > summary"), ["pi ✓ done 10.0s $0.50+"]);
  assert.deepEqual(await texts(page, "#clock"), ["0:10.0 / 0:10.0"]);
  assert.doesNotMatch((await texts(page, "main"))[0], /other/);
  const tasks = await texts(page, ".call:has(+ .agent) code");
  assert.deepEqual(tasks, ["Task 0", "Task 1", "Task 2", "Task 3", "Task 4"]);
});

test("each parallel call can be clicked, and a long result is folded", async (context) => {
  const page = await open(context, BUSY_PAGE);
  const box = await (await page.$("#canvas")).boundingBox();
  for (const track of [0, 3, 2, 1]) {
    await page.mouse.click(340 + 924 / 2, box.y + 26 + 10 + 12 * track);
    assert.deepEqual(await texts(page, ".current code"), [`job ${track}`]);
  }
  await picture(page, "parallel");
  assert.deepEqual(await texts(page, ".current .status, .current .more"), [
    "✗ failed",
    "All 2,000 lines",
  ]);
  const height = () => page.$eval(".current", (call) => call.offsetHeight);
  const short = await height();
  await page.click(".current .more");
  assert.ok(short < (await height()) && (await height()) < 500);
});

test("a child opened by key has the focus, and zooming keeps the place", async (context) => {
  const page = await open(context, BUSY_PAGE);
  await page.focus("#tree");
  for (const key of ["End", "Enter"]) await page.keyboard.press(key);
  assert.ok(await page.evaluate(() => document.activeElement.matches(".current > summary")));
  await page.focus("#timeline");
  for (const key of ["+", "+", ...Array(12).fill("ArrowLeft")]) await page.keyboard.press(key);
  const middle = () => page.$eval("#timeline", (timeline) => timeline.dataset.middle);
  assert.equal(await middle(), "5000000");
  await page.keyboard.press("+");
  assert.equal(await middle(), "5000000");
});

test("search finds statuses, steps by key and by button, and is cleared", async (context) => {
  const page = await open(context, BUSY_PAGE);
  await page.keyboard.type("/failed\nn");
  assert.deepEqual(await texts(page, "#hits"), ["2 of 6"]);
  await page.click("[aria-label='Previous hit']");
  assert.deepEqual(await texts(page, "#hits, .current code"), ["1 of 6", "job 1"]);
  await page.keyboard.press("Escape");
  assert.deepEqual(await texts(page, "#hits"), [""]);
  assert.equal(await page.$eval("#search", (field) => field.value), "");
});

test("a phone's width has no overflow, a long scrubber and whole reasons", async (context) => {
  const page = await open(context, BUSY_PAGE);
  for (const width of [320, 390]) {
    await page.setViewport({ width, height: 700 });
    await picture(page, `phone-${width}`);
    const cut = (all) => all.filter((node) => node.scrollWidth > node.clientWidth).length;
    assert.equal(await page.$$eval("html, #story, #tree, .title, .reason", cut), 0);
    assert.ok((await page.$eval("#scrubber", (scrubber) => scrubber.offsetWidth)) > 250);
  }
});

/** Whether the last place of this text in an element can be read: it is within that element. */
const shows = (page, selector, text) =>
  page.$eval(
    selector,
    (holder, wanted) => {
      const node = holder.querySelector("bdi")?.firstChild ?? holder.firstChild;
      const start = node.textContent.lastIndexOf(wanted);
      if (start < 0) return false;
      const range = new Range();
      range.setStart(node, start);
      range.setEnd(node, start + wanted.length);
      const inner = range.getBoundingClientRect();
      const outer = holder.getBoundingClientRect();
      return inner.width > 0 && inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
    },
    text,
  );

const sizeOf = async (page, selector) => (await page.$(selector)).boundingBox();

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 800 };
const PHONE_ON_ITS_SIDE = { width: 740, height: 340 };

test("an edit with no diff shows its arguments and result, and search finds them", async (context) => {
  const page = await open(context, SURVEY_PAGE);
  for (const word of ["walrus", "narwhal"]) {
    await page.keyboard.type(`/${word}\n`);
    assert.deepEqual(await texts(page, "#hits"), ["1 of 1"]);
    assert.deepEqual(await texts(page, ".current > .inside > pre"), [
      "rename the walrus",
      "the narwhal was updated",
    ]);
  }
});

test("an imported main agent is idle between its turns, and a compaction says so", async (context) => {
  const page = await open(context, IMPORTED_PAGE);
  assert.deepEqual(await texts(page, ".row .name"), ["claude", "Compaction"]);
  const statuses = [];
  for (const position of [25, 75, 875, 925]) {
    await scrub(page, position);
    statuses.push(...(await texts(page, ".row:first-child .status")));
  }
  assert.deepEqual(statuses, ["● running", "○ idle", "○ idle", "● running"]);
});

test("an ended agent's tokens are those that its cost is for", async (context) => {
  const page = await open(context, IMPORTED_PAGE);
  assert.deepEqual(await texts(page, ".row .tokens"), ["4.0k tok", "1.0k tok"]);
});

test("children of one type are told apart by their tasks, or else by number", async (context) => {
  const page = await open(context, SURVEY_PAGE);
  await page.setViewport({ width: 1280, height: 1400 });
  await drawn(page);
  for (const selector of [".row .title", ".agent > summary .title"]) {
    const titles = await texts(page, selector);
    assert.deepEqual(titles.slice(1, 3), [
      "Explore Map the login code",
      "Explore Map the billing code",
    ]);
    assert.equal(new Set(titles).size, 14);
  }
  await page.keyboard.type("/webhooks code\n");
  assert.deepEqual(await texts(page, ".current > summary .task"), ["Map the webhooks code"]);

  const bare = await open(context, BARE_PAGE);
  assert.deepEqual((await texts(bare, ".row .title")).slice(1, 3), ["Explore #1", "Explore #2"]);
});

test("the rows' costs add up to the total, and each column says what it is", async (context) => {
  const page = await open(context, SURVEY_PAGE);
  await page.setViewport({ width: 390, height: 2000 });
  await drawn(page);
  assert.deepEqual(await texts(page, ".row .cost"), ["$0.0030", ...Array(12).fill("$0.0010"), ""]);
  assert.match((await texts(page, "#summary"))[0], / \$0\.0150\+ in all$/);
  assert.deepEqual(await texts(page, "#story > .agent > summary .cost"), ["$0.0150+"]);
  const labels = await page.$$eval("h2 .aside", (all) =>
    all.filter((one) => one.checkVisibility()).map((one) => one.innerText),
  );
  assert.deepEqual(labels, ["final own cost", "cost with descendants"]);
});

test("a long path keeps its file's name, and a long name leaves the reason", async (context) => {
  for (const size of [DESKTOP, PHONE, PHONE_ON_ITS_SIDE]) {
    const page = await open(context, SURVEY_PAGE);
    await page.setViewport(size);
    await page.keyboard.type("/reviewer\n");
    await picture(page, `reason-${size.width}`);
    assert.ok(await shows(page, ".current .reason", "the reply was complete"));
    assert.ok(await shows(page, "[aria-selected=true] .doing", "API error: the server closed"));
    await page.keyboard.type("/Edit\n");
    await picture(page, `path-${size.width}`);
    for (const path of [".current > summary code", ".current .head code"]) {
      assert.ok(await shows(page, path, "handler_0.rs"), `${path} at ${size.width}`);
    }
  }
});

test("a phone has room to search, and for the tree and the panels, held either way", async (context) => {
  for (const size of [PHONE, PHONE_ON_ITS_SIDE]) {
    const page = await open(context, SURVEY_PAGE);
    await page.setViewport(size);
    await picture(page, `survey-${size.width}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), size.width);
    assert.ok((await sizeOf(page, ".files")).height < 40);
    assert.ok((await sizeOf(page, "#tree")).height > 200);
    assert.ok((await sizeOf(page, "#story")).height > 200);
    assert.ok((await sizeOf(page, "#search")).width > 150);
    await page.keyboard.type("/Explore\n");
    await drawn(page);
    assert.ok((await sizeOf(page, "#search")).width > 150);
    // The hit is in view, below the scrubber.
    const hit = await sizeOf(page, ".current > summary");
    const transport = await sizeOf(page, "#transport");
    assert.ok(hit.y >= transport.y + transport.height && hit.y + hit.height <= size.height);
    const next = await sizeOf(page, "[aria-label='Next hit']");
    assert.ok(next.y >= 0 && next.y + next.height <= size.height);
  }
});

test("the arrows move through the panels, and pan wherever the focus is", async (context) => {
  const page = await open(context, RUN_PAGE);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return (await texts(page, ":focus"))[0];
  };
  assert.match(await press("ArrowDown"), /^pi /);
  assert.match(await press("ArrowDown"), /Why does login fail/);
  assert.match(await press("ArrowDown", "ArrowDown"), /^Explore /);
  assert.match(await press("ArrowDown"), /^Review /);
  await press("ArrowUp", "Enter");
  assert.match(await press("ArrowDown"), /^Prompt .* Find refresh_token/);

  const middle = () => page.$eval("#timeline", (timeline) => timeline.dataset.middle);
  await press("+", "ArrowLeft");
  assert.equal(await middle(), "13750000");
  await page.click("[aria-label='Zoom in']");
  await press("ArrowRight");
  assert.equal(await middle(), "14375000");
});

test("500 agents and 50,000 events build only what is in view", async (context) => {
  const page = await open(context, CROWD_PAGE);
  assert.deepEqual(await texts(page, "#tally"), ["1 running · 500 done"]);
  assert.ok((await page.$$eval("*", (all) => all.length)) < 2500);
  // The processor's time, which a busy machine does not stretch.
  const devtools = await page.createCDPSession();
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  await page.$eval("#scrubber", async (scrubber) => {
    for (let value = 995; value >= 500; value -= 5) {
      Object.assign(scrubber, { value }).dispatchEvent(new Event("input"));
      await new Promise(requestAnimationFrame);
    }
  });
  const { metrics } = await devtools.send("Performance.getMetrics");
  const perFrame = (name) => (metrics.find((metric) => metric.name === name).value * 10).toFixed(1);
  context.diagnostic(
    `scrubbing back: ${perFrame("TaskDuration")} ms a frame, ${perFrame("ScriptDuration")} in scripts`,
  );
  assert.deepEqual(await texts(page, "#tally"), ["9 running · 246 done"]);
  await page.keyboard.type("/file_437_20.\n");
  assert.deepEqual(await texts(page, ".current code"), ["src/file_437_20.rs"]);
  assert.deepEqual(await texts(page, "[aria-selected=true] .name"), ["child-437"]);
  await page.keyboard.press("Escape");
  await page.keyboard.type("++++");
  await picture(page, "crowd");
});
