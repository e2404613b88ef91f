"""Makes `memory.svg` of the page that `tutorials/kernel.md` has `ascend-check` write.

python docs/memory_figure.py memory.html > docs/memory.svg
"""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1]).read_text(encoding="utf-8")
style = re.findall(r"(?s)<style>.*?(svg \{.*?)</style>", page)[0]
size, shapes = re.findall(r'(?s)<svg (viewBox=".*?").*?>(.*?)</svg>', page)[0]
shapes = re.sub(r"<title>.*?</title>", "", shapes)  # The tooltips hold the paths of the kernel.
print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">')
print(f'<style>{style}</style><rect width="100%" height="100%" fill="white"/>{shapes}</svg>')
