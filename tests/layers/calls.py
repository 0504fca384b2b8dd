"""Usage: calls.py NM OBJECT...  Fails if the meter's files call each other in a cycle."""

import graphlib
import subprocess
import sys
from pathlib import Path

nm, *objects = sys.argv[1:]
objects = [file for file in objects if Path(file).parent.name == "meter"]
symbols = subprocess.check_output([nm, "-gPA", *objects], text=True)
rows = [line.rpartition(": ") for line in symbols.splitlines()]
rows = [(file, *symbol.split()[:2]) for file, _, symbol in rows]
home = {name: file for file, name, kind in rows if kind in "TDRB"}
calls = [(file, home[name]) for file, name, kind in rows if kind == "U" and name in home]
order = graphlib.TopologicalSorter()
for caller, called in calls:
    order.add(caller, called)
order.prepare()  # raises CycleError, with the files
sys.exit(0 if calls else "found no calls")
