"""How long a page takes to write and to open."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import causalgauge as cg
from benchmarks.harness import Section, Settings, Unavailable, timed

_ROWS = 500
_AFTER_A_FRAME = """new Promise(done =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"""


def opening(settings: Settings) -> Section:
    """Write the page of a wide table, and open it in Chromium."""
    settings.need("playwright")
    from playwright.sync_api import sync_playwright

    if not (executable := shutil.which("chromium")):
        raise Unavailable("it needs chromium on PATH")
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        for columns in (8,) if settings.quick else (30, 200):
            result, path = cg.analyze(table(columns), n_jobs=settings.jobs), Path(folder, "p.html")
            _, writing = timed(cg.write_report, result, path, n_jobs=1)
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(path.as_uri())
            waited = page.evaluate(_AFTER_A_FRAME)
            metrics = {
                m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]
            }
            figures = path.stat().st_size / 1e6, writing, metrics["TaskDuration"], waited / 1000
            rows.append((columns, len(result.arrows), *(f"{x:.2f}" for x in figures)))
    return Section(
        "Writing and opening a page",
        f"`analyze` of {_ROWS} simulated rows. Writing is in processor seconds on one thread. "
        "Opening runs to the first frame after loading, in headless Chromium: the processor "
        "seconds of the page's thread, and the seconds on the clock.",
        ("Columns", "Links", "MB", "Writing", "Opening, processor", "Opening, clock"),
        rows,
    )


def table(columns: int) -> dict[str, np.ndarray]:
    """Return linear data in which each column has up to three causes among the 40 before it."""
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, (columns, _ROWS))
    for effect in range(1, columns):
        for cause in np.unique(rng.integers(max(0, effect - 40), effect, rng.integers(4))):
            values[effect] += rng.choice([-1, 1]) * rng.uniform(0.3, 0.8) * values[cause]
    return {f"sensor_{number:03d}": column for number, column in enumerate(values)}


BENCHMARKS = [opening]
