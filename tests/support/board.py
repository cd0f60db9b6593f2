"""A simulated NuttX board: a first-fit heap, tasks, and the console log that they print."""

from dataclasses import dataclass

OVERHEAD = 48
HEAP_START = 0x20001000
HEAP_BYTES = 1 << 20
SHELL = 1
MALLOC = (0x3EDA, 0x3A0C)
TASK_START = (0xEE06, 0x654A)
MEMINFO_OPEN, CREATE_TCB, CREATE_GROUP, CREATE_STACK = 0xB544, 0x5FD4, 0x732E, 0x9A46


def first_dumps(path, count):
    """A log up to the prompt after so many dumps."""
    commands = path.read_text().split("nsh> ")
    dumps = [i for i, command in enumerate(commands) if "Memdump task ALL" in command]
    return "nsh> ".join([*commands[: dumps[count - 1] + 1], ""])


@dataclass(eq=False)
class Block:
    address: int
    size: int
    pid: int
    sequence: int
    frames: tuple


class Board:
    def __init__(self, sequences=True, backtraces=True, owners=True, uptime=False):
        self.sequences, self.backtraces, self.owners = sequences, backtraces, owners
        self.uptime = uptime
        self.lines = []
        self.whole_dumps = 0
        self.boot()

    def boot(self):
        self.lines += ["", "NuttShell (NSH) NuttX-12.9.0"]
        self.gaps = [[HEAP_START, HEAP_BYTES]]
        self.blocks = {}
        self.sequence = 0
        self.seconds = 1.0
        self.tasks = {0: ("Idle_Task", 1000, []), SHELL: ("nsh_main", 3000, [])}
        self.last_pid = SHELL

    def malloc(self, pid, size, *callers, allocator=MALLOC):
        """A block takes all of a gap whose rest would be too small for another."""
        size = (size + 7) // 8 * 8 + OVERHEAD
        gap = next(gap for gap in self.gaps if gap[1] >= size)
        if gap[1] - size < OVERHEAD + 16:
            size = gap[1]
            self.gaps.remove(gap)
        self.sequence += 1
        frames = (*allocator, *callers, *TASK_START)[:8] if self.backtraces else ()
        block = Block(gap[0] + OVERHEAD, size, pid, self.sequence, frames)
        gap[:] = gap[0] + size, gap[1] - size
        self.blocks[block.address] = block
        return block

    def free(self, *blocks):
        for block in blocks:
            del self.blocks[block.address]
            self.gaps.append([block.address - OVERHEAD, block.size])
        joined = []
        for gap in sorted(self.gaps):
            if joined and sum(joined[-1]) == gap[0]:
                joined[-1][1] += gap[1]
            else:
                joined.append(gap)
        self.gaps = joined

    def start(self, name, launcher=SHELL, stack=2048):
        """The launcher allocates the new task's control blocks and its stack."""
        self.last_pid += 1
        parts = ((208, CREATE_TCB), (688, CREATE_GROUP), (stack, CREATE_STACK))
        blocks = [self.malloc(launcher, size, site) for size, site in parts]
        self.tasks[self.last_pid] = (name, stack - 40, blocks)
        return self.last_pid

    def exit(self, pid):
        self.free(*self.tasks.pop(pid)[2])

    def ps(self):
        self.lines += [
            "nsh> ps",
            "  TID   PID  PPID PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK"
            "             STACK COMMAND",
        ]
        for pid, (name, stack, _) in self.tasks.items():
            self.lines.append(
                f"{pid:5} {pid:5}     0 100 RR       Task      - Waiting  Semaphore"
                f" 0000000000000000  {stack:07} {name}"
            )

    def print_free(self):
        free = sum(size for _, size in self.gaps)
        used, largest = HEAP_BYTES - free, max(size for _, size in self.gaps)
        self.lines += [
            "nsh> free",
            "      total       used       free    maxused    maxfree  nused  nfree name",
            f"{HEAP_BYTES:11}{used:11}{free:11}{used:11}{largest:11}"
            f"{len(self.blocks):7}{len(self.gaps):7} Umem",
        ]

    def row(self, block):
        if not self.owners:
            return f"{block.size:12}{OVERHEAD:9}{block.address:#11x}"
        sequence = f"{block.sequence:12}" if self.sequences else ""
        frames = "".join(f"0x{frame:08x} " for frame in block.frames)
        return f"{block.pid:6}{block.size:12}{OVERHEAD:9}{sequence}{block.address:#11x} {frames}"

    def dump(self, leak=False, lost_row=None):
        """Prints every used block, or with leak those whose owner has exited."""
        own = [self.malloc(SHELL, size, MEMINFO_OPEN + size) for size in (16, 520)]
        blocks = [block for _, block in sorted(self.blocks.items())]
        blocks = [block for block in blocks if not leak or block.pid not in self.tasks]
        rows = [self.row(block) for block in blocks]
        if lost_row is not None:
            del rows[lost_row % len(rows)]
        header = "        Size Overhead    Address"
        if self.owners:
            sequence = "    Sequence" if self.sequences else ""
            header = f"   PID        Size Overhead{sequence}    Address Backtrace"
        footer = f"{len(blocks):12}{sum(block.size for block in blocks):12}"
        title = "Memdump leak" if leak else "Memdump task ALL"
        prefix = f"[{self.seconds:12.6f}] " if self.uptime else ""
        self.lines.append("nsh> memdump leak" if leak else "nsh> memdump")
        self.lines += [
            prefix + line for line in (title, header, *rows, "  Total Blks  Total Size", footer)
        ]
        self.free(*own)
        self.seconds += 60
        self.whole_dumps += not leak and lost_row is None

    def log(self):
        return "\r\n".join([*self.lines, "nsh> "])
