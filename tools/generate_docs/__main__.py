from __future__ import annotations

from . import ROOT
from .files import FILES

for name, make in FILES.items():
    path, text = ROOT / name, make()
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
        print(f"Wrote {name}")
