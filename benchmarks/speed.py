"""Run every timing, one after another. Keep the machine quiet; it takes about 40 minutes.

python benchmarks/speed.py
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for name in ("start_up", "tools", "interfaces", "learners", "staging", "reading", "survival"):
        print(f"\n# {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
