#!/usr/bin/env python3
"""Lists every test that a run of CI skipped, and fails if allowed-skips.txt does not cover one.

A skip is named BUILD/PROGRAM, or BUILD/PROGRAM:TEST. The last line printed is their number.
"""

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

CMOCKA = r"^\[  SKIPPED \] ([a-z_.0-9]+)$"
# A test's docstring, if it has one, stands on a line between its name and its outcome.
UNITTEST = r"^ *(\w+) \(__main__\.[\w.]+\).*(?:\n(?!\s*\w+ \(__main__).*)? \.\.\. skipped"


def find_skips(work: Path) -> Iterator[str]:
    begun = (work / "results" / "start").stat().st_mtime
    for report in work.rglob("*.trs"):
        if report.stat().st_mtime < begun:
            continue
        program = report.relative_to(work).with_suffix("")
        log = report.with_suffix(".log").read_text(errors="replace")
        if ":test-result: SKIP" in report.read_text():
            yield str(program)
        for pattern in CMOCKA, UNITTEST:
            yield from (f"{program}:{test}" for test in set(re.findall(pattern, log, re.MULTILINE)))
    for results in (work / "results").glob("*.xml"):
        for case in ElementTree.parse(results).iter("testcase"):
            if case.find("skipped") is not None:
                module = case.attrib["classname"].split(".")[-1]
                yield f"{results.stem}/{module}:{case.attrib['name']}"


def main() -> int:
    lines = Path(__file__).with_name("allowed-skips.txt").read_text().splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")] + sys.argv[2:]
    skips = sorted(find_skips(Path(sys.argv[1])))
    wrong = [skip for skip in skips if not any(fnmatchcase(skip, each) for each in patterns)]
    for skip in skips:
        print("NOT ALLOWED TO SKIP:" if skip in wrong else "skipped:", skip)
    print(len(skips))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
