"""Writes docs/report.png: the top of the report on examples/sales.csv. Needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import ranvier

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 1000

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "report.html")
    sales = ROOT / "examples" / "sales.csv"
    ranvier.train(sales, "units", time="date", horizon=14, known="promo", report=report)
    with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.goto(report.as_uri())
        chart = page.locator("figure").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": chart["y"] + chart["height"] + 12}
        picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
    ROOT / "docs" / "report.png", optimize=True
)
