"""The client scenarios of `@modelcontextprotocol/conformance`, one at a time.

`nox -s conformance` installs the suite, which needs Node 22. With its `conformance` command on
PATH, from the repository's root: `python -m benchmarks.conformance [SCENARIO ...]`.
"""

import re
import shlex
import subprocess
import sys

CLIENT = shlex.join([sys.executable, "-m", "benchmarks.conformance_client"])
KNOWN_FAILURES = {
    "auth/2025-03-26-oauth-metadata-backcompat",
    "auth/cross-app-access-complete-flow",
}
"""docs/figures.md gives the reason for each."""


def conformance(*args):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["conformance", *args], **output)


def all_scenarios():
    listing = conformance("list", "--client").stdout
    return re.findall(r"^ +- (\S+)", listing, re.MULTILINE) or sys.exit(listing)


def main():
    scenarios = sys.argv[1:] or all_scenarios()
    failed = set()
    for scenario in scenarios:
        done = conformance("client", "--command", CLIENT, "--scenario", scenario)
        has_passed = done.returncode == 0 and " 0 failed, 0 warnings" in done.stdout
        print("pass" if has_passed else "fail", scenario, flush=True)
        if not has_passed:
            failed.add(scenario)
            if scenario not in KNOWN_FAILURES:
                print(done.stdout)
    print(f"{len(scenarios) - len(failed)} of {len(scenarios)} pass.")
    if surprises := failed ^ KNOWN_FAILURES.intersection(scenarios):
        sys.exit(f"Not as docs/figures.md says: {', '.join(sorted(surprises))}")


if __name__ == "__main__":
    main()
