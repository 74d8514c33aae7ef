"""The parent of one launched program. When the program ends, or oddlane lets go, it kills all that is left.

It is a process of its own so that it outlives a SIGKILL of oddlane, and a subreaper so that a daemon, which
leaves its session and its parent, still ends up as its child. It runs as a script under `python -I -S` before
every launch, so it imports only what loads in no time.

Its one argument is a socket. The order comes in on it, the exit status goes out, and closing it means "stop".
The fork server gives each of its forks a supervisor too.
"""

import _thread
import ctypes
import marshal
import os
import sys

PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
SIGKILL = 9
IGNORED_BY_PYTHON = (13, 25)  # SIGPIPE and SIGXFSZ
NOT_FOUND, NOT_EXECUTABLE = 127, 126  # as a shell has them


def supervise(line: int) -> int:
    os.set_inheritable(line, False)
    with os.fdopen(line, "rb", closefd=False) as order:
        argv, variables, passed, mounts = marshal.load(order)
    adopt_orphans()
    os.environ["PATH"] = variables.get("PATH", os.defpath)
    try:
        enter_view(mounts)
        program = os.posix_spawnp(argv[0], argv, variables, setsid=True, setsigdef=IGNORED_BY_PYTHON)
    except OSError as error:
        is_there = isinstance(error, FileNotFoundError) and "/" in argv[0] and os.access(argv[0], os.F_OK)
        why = (
            "the program on its #! line is missing, or that line ends in CRLF" if is_there else error.strerror
        )
        print(f"{argv[0]}: {why}", file=sys.stderr, flush=True)
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
    for descriptor in (0, 1, 2, *passed):
        os.close(descriptor)
    return outlast(line, program)


def enter_view(mounts: list[tuple[str, str | None]]) -> None:
    """Gives this process, which must have one thread, the mounts of a `PrivateView`."""
    if not mounts:
        return
    user, group, here = os.geteuid(), os.getegid(), os.getcwd()  # noqa: PTH109
    call("unshare", CLONE_NEWNS | (CLONE_NEWUSER if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123
                file.write(text)
    call("mount", None, b"/", None, MS_REC | MS_SLAVE, None)
    # Everything is opened first, since one mount may hide what the next is made from.
    opened = {}
    for path in {path for pair in mounts for path in pair if path}:
        try:  # noqa: SIM105
            opened[path] = os.open(path, os.O_PATH)
        except FileNotFoundError:  # Another program has removed its temporary folder.
            pass
    for folder, changes in mounts:
        if folder in opened:
            mount(folder, opened[folder], opened[changes] if changes else None)
    for descriptor in opened.values():
        os.close(descriptor)
    os.chdir(here)


def mount(folder: str, real: int, changes: int | None) -> None:
    source, target = b"/proc/self/fd/%d" % real, os.fsencode(folder)
    if changes is None:
        ctypes.CDLL(None).mount(source, target, None, MS_BIND | MS_REC, None)  # It too may have gone.
        return
    for name in ("upper", "work"):
        os.mkdir(name, dir_fd=changes)
    os.chmod("upper", os.fstat(real).st_mode | 0o700, dir_fd=changes)
    options = b"lowerdir=%s,upperdir=/proc/self/fd/%d/upper,workdir=/proc/self/fd/%d/work,userxattr"
    # Without `volatile`, the end of each run would flush the whole disk.
    call("mount", b"overlay", target, b"overlay", 0, options % (source, changes, changes) + b",volatile")


def call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def outlast(line: int, program: int) -> int:
    """Waits for a child that leads its own process group, kills what it left, and gives its exit status."""
    _thread.start_new_thread(kill_when_let_go, (line, program))
    while (ended := os.wait())[0] != program:
        pass
    kill_the_rest()
    return os.waitstatus_to_exitcode(ended[1])


def kill_when_let_go(line: int, program: int) -> None:
    try:
        os.read(line, 1)
    finally:
        os.killpg(program, SIGKILL)


def kill_the_rest() -> None:
    """Each death makes the next generation our children, until there is none."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                orphans = [int(entry.name) for entry in os.scandir("/proc") if is_our_child(entry)]
                for orphan in orphans:
                    os.kill(orphan, SIGKILL)
                for orphan in orphans:
                    os.waitpid(orphan, 0)
    except ChildProcessError:
        return


def is_our_child(entry: "os.DirEntry[str]") -> bool:
    if not entry.name.isdigit():
        return False
    try:
        with os.fdopen(os.open(f"{entry.path}/stat", os.O_RDONLY), "rb") as stat:
            parent = stat.read().rpartition(b")")[2].split()[1]
    except OSError:
        return False
    return int(parent) == os.getpid()


if __name__ == "__main__":
    socket = int(sys.argv[1])
    status = supervise(socket)
    try:
        os.write(socket, b"%d" % status)
    finally:
        os._exit(0)
