"""Writes progressive JPEG files with restart markers, and one of the same coefficients without them. It needs Pillow and jpegtran."""
import io
import os
import subprocess

import numpy
from PIL import Image

os.chdir(os.path.dirname(os.path.abspath(__file__)))
pixels = numpy.random.default_rng(1).integers(0, 256, (7, 11, 3), dtype="uint8").repeat(5, 0).repeat(5, 1)
pixels[::9] = 255
plain = io.BytesIO()
Image.fromarray(pixels).save(plain, "JPEG", quality=80, subsampling="4:2:0")
apart = "0: 0 0 0 0; 1: 0 0 0 0; 2: 0 0 0 0; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0;"  # each component's means in a scan of their own
with open("scans", "w") as scans:
    scans.write(apart)
for name, flags in {"plain": [], "rows": ["-progressive", "-restart", "1"], "blocks": ["-progressive", "-restart", "3B"], "apart": ["-scans", "scans", "-restart", "1B"]}.items():
    subprocess.run(["jpegtran", "-outfile", name + ".jpg", *flags], input=plain.getvalue(), check=True)
os.remove("scans")
