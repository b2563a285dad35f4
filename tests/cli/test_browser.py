import html
import json
import os
import re

import numpy as np
import pytest
from helpers import ROOT, feedbench, need_program, run
from PIL import Image

pytestmark = pytest.mark.slow

# The report runs no script, so a page around it measures it in a frame of a phone's width.
FRAME = """<iframe src="report.html" width="360" height="800" onload="
const page = this.contentDocument, outside = [];
for (const chart of page.querySelectorAll('svg')) {
  const box = chart.getBoundingClientRect();
  for (const text of chart.querySelectorAll('text')) {
    const at = text.getBoundingClientRect();
    if (text.textContent && (at.left < box.left || at.right > box.right || at.bottom > box.bottom)) outside.push(text.textContent);
  }
}
document.title = JSON.stringify({outside, overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  charts: page.querySelectorAll('svg').length, bars: page.querySelector('svg').querySelectorAll('.bar').length,
  injected: page.querySelectorAll('script,img').length, text: page.body.textContent});"></iframe>"""


def chromium(work, *words):
    need_program("chromium")
    quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    return run("chromium", *quiet.split(), *as_root, f"--user-data-dir={work}/profile", *words).stdout


@pytest.fixture
def report(work):
    result = json.loads((ROOT / "tests/result/saved/v1-slow-disk.json").read_text())
    result["problems"] = [{"path": "<img src=x><script>alert(1)</script>.jpg", "reason": "bad"}]
    (work / "result.json").write_text(json.dumps(result))
    feedbench("report", work / "result.json", "--keep-names", "--html", work / "report.html")
    return work / "report.html"


def test_it_fits_a_phone_and_shows_names_as_text(report, work):
    (work / "frame.html").write_text(FRAME)
    dom = chromium(work, "--allow-file-access-from-files", "--dump-dom", f"file://{work}/frame.html")
    seen = json.loads(html.unescape(re.search("<title>(.*)</title>", dom, re.S)[1]))
    assert (seen["overflow"], seen["outside"], seen["injected"]) == (0, [], 0)
    assert (seen["charts"], seen["bars"]) == (7, 8)
    assert "<img src=x>" in seen["text"]


@pytest.mark.parametrize("dark", [False, True])
def test_it_follows_the_colour_scheme(report, work, dark):
    chromium(
        work,
        f"--blink-settings=preferredColorScheme={int(not dark)}",
        "--window-size=1000,2000",
        f"--screenshot={work}/page.png",
        f"file://{report}",
    )
    assert (np.asarray(Image.open(work / "page.png").convert("L")).mean() < 100) == dark
