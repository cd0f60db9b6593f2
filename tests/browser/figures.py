"""What the command line prints for each task and heap, for figures.test.js to find on the pages."""

import re

import pages
from program import DEMO

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"


def unsigned_zero(text):
    return re.sub(r"^\+(?=[0.]+$)", "", text)


def columns(rows, **keys):
    """{heading: texts}, from a key and a format for each heading."""
    return {
        heading: [unsigned_zero(format(row[key], spec)) for row in rows]
        for heading, (key, spec) in keys.items()
    }


def amounts(rows):
    return columns(rows, Bytes=("bytes", ","), Blocks=("blocks", ","))


def title(task):
    return f"{task['name']} ({task['pid']})" if task["name"] else f"pid {task['pid']}"


class Figures:
    """Each view is {task, heap, lines, tables, flame}: a choice, and what must then show."""

    def first_line(self, *arguments):
        return self.heaptally(*arguments).stdout.splitlines()[0]

    def heap_view(self, inputs, task, heap, prefix=""):
        choice = (["--pid", task["pid"]] if task else []) + (["--heap", heap] if heap else [])
        report = self.json("heap", *inputs, *choice)
        total = report["total"]
        stacks = amounts(report["stacks"])
        stacks["Share"] = [f"{100 * r['bytes'] / total['bytes']:.1f}%" for r in report["stacks"]]
        return {
            "task": task and title(task),
            "heap": heap,
            "lines": [self.first_line("heap", *inputs, *choice)],
            "tables": {f"{prefix}stacks": stacks, f"{prefix}pids": amounts(report["pids"])},
            "flame": f": {total['bytes']:,} bytes in {total['blocks']:,} block",
        }

    def heap_views(self, inputs, heaps=(), prefix=""):
        views = [self.heap_view(inputs, None, heap, prefix) for heap in heaps]
        for heap in None, *heaps:
            tasks = self.json("heap", *inputs, *(["--heap", heap] if heap else []))["pids"]
            views += [self.heap_view(inputs, task, heap, prefix) for task in tasks]
        return views

    def leak_views(self, inputs, heaps=(), prefix=""):
        """`leaks` takes no task, so a view has the suspects that it lists for that one."""
        suspects = self.json("leaks", *inputs)["suspects"]
        views = []
        for heap in None, *heaps:
            in_heap = [row for row in suspects if heap in (None, row["heap"])]
            for task in [*dict.fromkeys(map(title, in_heap)), *([None] if heap else [])]:
                own = [row for row in in_heap if task in (None, title(row))]
                held = f"{sum(row['bytes'] for row in own):,} bytes"
                counted = "1 suspect holds" if len(own) == 1 else f"{len(own)} suspects hold"
                views.append(
                    {
                        "task": task,
                        "heap": heap,
                        "lines": [f"{counted} {held}"],
                        "tables": {f"{prefix}suspects": amounts(own)},
                    }
                )
        return views

    def diff_views(self, log, heaps):
        """`diff` takes no task, so a view is the difference of what `heap` prints for that one."""
        views = []
        for task in self.json("diff", log)["pids"]:
            task["pid"] = task["old_pid"]
            for heap in None, *heaps:
                choice = ["--pid", task["pid"], *(["--heap", heap] if heap else [])]
                old, new = (self.json("heap", log, "--dump", n, *choice) for n in (1, 6))
                changes = {}
                for sign, side in (-1, old), (1, new):
                    for row in side["stacks"]:
                        key = str(row["frames"])
                        changes[key] = changes.get(key, 0) + sign * row["bytes"]
                rows = [{"by": by} for by in sorted(changes.values(), key=abs, reverse=True)]
                line = f"from {old['total']['bytes']:,} to {new['total']['bytes']:,} bytes"
                views.append(
                    {
                        "task": title(task),
                        "heap": heap,
                        "lines": [line if rows else "Nothing is listed"],
                        "tables": {"stacks": columns(rows, Change=("by", "+,"))} if rows else {},
                    }
                )
        return views

    def perf_views(self, command, threads, **keys):
        views = []
        for thread in threads:
            report = self.json(*command, "--comm", thread)
            table = columns(report["functions"], Function=("name", "s"), **keys)
            lines = [self.first_line(*command, "--comm", thread)]
            views.append({"task": thread, "lines": lines, "tables": {"functions": table}})
        return views

    def write_pages_with_figures(self):
        demo = LOG, "-e", ELF
        two, heaps = [self.write("two.log", pages.two_heaps_log())], ("dma", "Umem")
        samples = {("worker", "malloc", "main"): 70, ("worker", "parse", "main"): 5}
        samples |= {("app", "render", "main"): 30, ("app", "malloc", "main"): 8}
        old = self.write("threads-old.txt", pages.perf_script(samples))
        samples |= {("worker", "malloc", "main"): 20, ("app", "render", "main"): 41}
        new = self.write("threads-new.txt", pages.perf_script(samples))
        top, diff = ("perf", "top", new), ("perf", "diff", old, new)

        figures = {
            "report": self.heap_views(demo, (), "heap.") + self.leak_views(demo, (), "leaks."),
            "two-heaps": self.heap_views(two, heaps, "heap.")
            + self.leak_views(two, heaps, "leaks."),
            "leaks": self.leak_views(demo),
        }
        for name, options in ("top-3", ("--top", 3)), ("by-size", ("--by", "size")):
            self.page(name, "heap", *two, *options)
            figures[name] = self.heap_views([*two, *options], heaps)
        self.page("two-diff", "diff", *two)
        figures["two-diff"] = self.diff_views(*two, heaps)
        self.page("threads-top", *top)
        self.page("threads-diff", *diff)
        threads = "worker", "app"
        figures["threads-top"] = self.perf_views(top, threads, Samples=("self_samples", ","))
        figures["threads-diff"] = self.perf_views(diff, threads, Change=("change_seconds", "+.3f"))
        self.page("threads-hotspots", "perf", "hotspots", new)
        figures["threads-hotspots"] = []
        for thread in threads:
            text = self.heaptally("perf", "hotspots", new, "--comm", thread).stdout
            [line] = re.findall(r"^Threads: .*", text, re.MULTILINE)
            figures["threads-hotspots"].append({"task": thread, "lines": [line], "tables": {}})
        return figures
