"""Small NuttX logs for tests, written out block by block."""

HEADER = "   PID        Size Overhead    Sequence    Address Backtrace\n"


def footer(sizes):
    return f"  Total Blks  Total Size\n{len(sizes):12}{sum(sizes):12}\n"


def used_dump(blocks, command="memdump", title="Memdump task ALL"):
    """Each block is (pid, size, address, *frames); one of 48 bytes is a guard."""
    text = f"nsh> {command}\n{title}\n{HEADER}"
    guards = iter(range(100))
    for number, (pid, size, address, *frames) in enumerate(blocks):
        sequence = next(guards) if size == 48 else 100 + number
        text += f"{pid:6}{size:12}{48:9}{sequence:12}{address:#11x} "
        text += "".join(f"{frame:#010x} " for frame in frames) + "\n"
    return text + footer([block[1] for block in blocks])


def free_dump(runs):
    """Each run is (size, address)."""
    rows = "".join(f"{size:12}{44:9}{address:#11x}\n" for size, address in runs)
    title = "nsh> memdump free\nDump all free memory node info\n"
    return title + HEADER + rows + footer([size for size, _ in runs])


def packed(blocks, address=0x20000000):
    """Gives each (pid, size, *frames) its address. A bare number is a gap of that size."""
    placed = []
    for block in blocks:
        if isinstance(block, int):
            address += block
        else:
            placed.append((block[0], block[1], address, *block[2:]))
            address += block[1]
    return placed


def ps(names):
    text = "nsh> ps\n  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK"
    text += "            STACK COMMAND\n"
    for pid, name in names.items():
        text += (
            f"{pid:5}{pid:6} 100 RR       Task      - Waiting  Semaphore {0:016} 0002032 {name}\n"
        )
    return text
