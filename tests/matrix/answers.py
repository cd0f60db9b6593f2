"""The right frames of each call site, from the comments that sources/sites.h explains."""

import re
from collections import defaultdict, namedtuple
from fnmatch import fnmatchcase

# The function is a shell-style pattern, since compilers spell some C++ names differently.
Frame = namedtuple("Frame", "function file line")


def expected_chains(paths, lto):
    """For each site, every inline chain that leads to it, innermost first."""
    sites = {}
    inlined_at = defaultdict(list)
    for path in paths:
        function = None
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if found := re.search(r"// function: (.*)", line):
                function = found[1]
            frame = Frame(function, path.name, number)
            found = re.search(r"// (lto )?inlines: (.*)", line)
            if found and (lto or not found[1]):
                inlined_at[found[2]].append(frame)
            if function and (found := re.search(r"\bsite_\d+", line)):
                sites[found[0]] = frame

    def chains(frame):
        callers = inlined_at[frame.function]
        return [[frame, *rest] for caller in callers for rest in chains(caller)] or [[frame]]

    return {site: chains(frame) for site, frame in sites.items()}


def fits(frames, chain):
    """Whether the frames of a JSON report are that chain. A file of None expects none."""
    return len(frames) == len(chain) and all(
        fnmatchcase(frame["function"] or "", want.function)
        and (frame["file"] and frame["file"].rsplit("/", 1)[-1]) == want.file
        and frame["line"] == want.line
        and frame["inlined"] == (want is not chain[-1])
        for frame, want in zip(frames, chain)
    )
