#!/usr/bin/env bash
# Runs the demo and a ready model outside the checkout, with no R and no compiler on the path: from a wheel built from
# the sdist, and from a git URL.
#   scripts/check_install.sh PYTHON
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$1" -m venv env
env/bin/pip install -q build
env/bin/python -m build --outdir dist "$repository" >/dev/null

try() {
  PATH=$PWD/env/bin renalis demo -o demo
  PATH=$PWD/env/bin renalis predict kirp-stage demo/patients.h5ad -o calls.csv
}
env/bin/pip install -q -c "$repository/constraints.txt" dist/*.whl
try
env/bin/pip install -q --force-reinstall --no-deps "git+file://$repository"
try
