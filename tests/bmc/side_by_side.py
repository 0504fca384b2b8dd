"""Usage: side_by_side.py test_MODULE...

Runs the tests several at a time, since they mostly wait. Exits with 77 if all were skipped.
"""

import io
import multiprocessing
import sys
import unittest


def names_in(suite):
    for test in suite:
        yield from names_in(test) if isinstance(test, unittest.TestSuite) else [test.id()]


def run(name):
    log = io.StringIO()
    test = unittest.defaultTestLoader.loadTestsFromName(name)
    result = unittest.TextTestRunner(log).run(test)
    if not result.wasSuccessful():
        return "FAILED", log.getvalue()
    return ("skipped", repr(result.skipped[0][1])) if result.skipped else ("ok", "")


def main():
    names = list(names_in(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])))
    with multiprocessing.Pool(16) as pool:
        results = dict(zip(names, pool.map(run, names, chunksize=1)))
    for name, result in results.items():
        print(f"{name.rpartition('.')[2]} ({name}) ...", *result)
    verdicts = {verdict for verdict, _ in results.values()}
    return 1 if "FAILED" in verdicts else 0 if "ok" in verdicts else 77


if __name__ == "__main__":
    sys.exit(main())
