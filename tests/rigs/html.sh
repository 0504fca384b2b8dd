#!/bin/sh
# The HTML report in Chromium and Firefox. Leaves screenshots and PDFs in BUILD_FOLDER/html-rig.
set -eu

JOULETAP_BUILD=${1:?usage: html.sh BUILD_FOLDER}
export JOULETAP_BUILD
cd "$(dirname "$0")/../html"

command -v chromium >/dev/null || command -v chromium-browser >/dev/null ||
    { echo "needs chromium"; exit 77; }
"$JOULETAP_BUILD/tests/sim/simulate" two_sockets true # exits with 77 without FUSE
PYTHONPATH=../cli:../merge exec python3 -B -m unittest -v in_browser flames bounds layout
