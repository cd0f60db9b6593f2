"""The ways to get heaptally, each tried away from the checkout."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from program import DEMO, HEAPTALLY, ROOT, ProgramTest

JOBS = f"-j{os.cpu_count()}"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise AssertionError(f"{command}: {done.stdout}{done.stderr}")
    return done.stdout


class InstallTest(ProgramTest):
    def assert_does_the_main_job(self, program):
        for name in "rv32.log", "rv32.elf":
            shutil.copy(DEMO / name, self.scratch)
        text = run(program, "heap", "rv32.log", "-e", "rv32.elf", cwd=self.scratch)
        self.assertIn("sample_new in sensor_poll", text)

    def test_a_fresh_clone_installs_and_uninstalls(self):
        clone, stage = self.scratch / "clone", self.scratch / "stage dir"
        run("git", "clone", "-q", ROOT.as_uri(), clone)
        place = "PREFIX=/opt/ht", f"DESTDIR={stage}"
        run("make", "-s", JOBS, "install", *place, "CFLAGS=-O0", cwd=clone)
        for path in (
            "man/man1/heaptally.1",
            "zsh/site-functions/_heaptally",
            "doc/heaptally/LICENSE",
        ):
            self.assertTrue((stage / "opt/ht/share" / path).is_file(), path)
        shutil.rmtree(clone)
        self.assert_does_the_main_job(stage / "opt/ht/bin/heaptally")
        run("make", "uninstall", *place, cwd=ROOT)
        self.assertEqual([path for path in stage.rglob("*") if path.is_file()], [])

    def test_the_tarball_makes_a_deb_that_installs(self):
        run("make", "dist", f"BUILD={self.scratch}", cwd=ROOT)
        shutil.unpack_archive(next(self.scratch.glob("heaptally-*.tar.gz")), self.scratch / "src")
        (source,) = (self.scratch / "src").iterdir()
        run("make", "-s", JOBS, "deb", cwd=source)
        deb = shutil.move(next((source / "build").glob("*.deb")), self.scratch)
        shutil.rmtree(source)
        self.assertRegex(run("dpkg-deb", "--field", deb, "Depends"), "libdw1.*libmd0")

        # Only a CI machine's own package database is touched.
        if os.environ.get("CI") and os.geteuid() == 0:
            run("dpkg", "--install", deb)
            self.addCleanup(run, "dpkg", "--purge", "heaptally")
            self.assert_does_the_main_job("/usr/bin/heaptally")
        else:
            run("dpkg-deb", "--extract", deb, self.scratch / "root")
            self.assert_does_the_main_job(self.scratch / "root/usr/bin/heaptally")

    def test_the_static_program_works_in_an_empty_root(self):
        run("make", "-s", JOBS, "static", f"BUILD={self.scratch}", "CFLAGS=-O0", cwd=ROOT)
        root = self.scratch / "root"
        root.mkdir()
        for path in self.scratch / "static/heaptally", DEMO / "rv32.elf", DEMO / "rv32.log":
            shutil.copy(path, root)
        (root / "utf16.log").write_text((DEMO / "rv32.log").read_text(), encoding="utf-16")
        enter = ["chroot"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--root"]
        for log in "rv32.log", "utf16.log":
            text = run(*enter, root, "/heaptally", "heap", log, "-e", "rv32.elf")
            self.assertIn("sample_new in sensor_poll", text)

        # The name is found only if the root's choice of a shared library is ignored.
        (root / "etc").mkdir()
        (root / "etc/nsswitch.conf").write_text("hosts: myhostname\n")
        (root / "etc/hosts").write_text("127.0.0.1 board\n")
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            address = f"tcp:board:{closed.getsockname()[1]}"
            command = [*enter, root, "/heaptally", "watch", address]
            done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        self.assertIn("refused", done.stderr)

    def test_a_static_libbfd_is_linked_with_what_it_needs(self):
        run("make", "print-flags", f"BUILD={self.scratch}", "LDFLAGS=-static", cwd=ROOT)
        self.assertIn("#define CONFIG_LIBBFD", (self.scratch / "gen/config.h").read_text())
        self.assertRegex((self.scratch / "gen/config.mk").read_text(), "-lbfd .*-lsframe")

    def test_headers_as_rpm_systems_lay_them_out(self):
        include = self.scratch / "usr/include"
        include.mkdir(parents=True)
        system = [path for path in Path("/usr/include").iterdir() if path.name != "libiberty"]
        for path in {
            p.name: p for p in [*Path("/usr/include/libiberty").iterdir(), *system]
        }.values():
            (include / path.name).symlink_to(path)
        target = self.scratch / "src/program/naming/symbol_names.o"
        run("make", target, f"BUILD={self.scratch}", f"CPPFLAGS=-isysroot {self.scratch}", cwd=ROOT)
        self.assertTrue(target.is_file())

    def test_plain_make_names_what_is_missing(self):
        done = subprocess.run(
            ["make", f"BUILD={self.scratch}"],
            cwd=ROOT,
            env={**os.environ, "PKG_CONFIG_LIBDIR": str(self.scratch), "PKG_CONFIG_PATH": ""},
            capture_output=True,
            text=True,
        )
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("libdw-dev", done.stderr)

    def test_defconfig_is_what_kconfig_says(self):
        kconfig = re.findall(
            r"config (\w+)\n(?:.*\n)*?\tdefault (\w+)", (ROOT / "Kconfig").read_text()
        )
        lines = [f"CONFIG_{name}={value}" for name, value in kconfig]
        self.assertEqual(lines, (ROOT / "defconfig").read_text().split())


class GeneratedTest(ProgramTest):
    COMPLETIONS = {
        "dum": ["dumps"],
        "perf t": ["top"],
        "heap --by si": ["site", "size"],
        "perf top --calle": ["--callees", "--callers"],
        "frag --format m": ["markdown"],
    }

    def generated(self, kind, name=None):
        return self.write(name or kind, self.heaptally("generate", kind).stdout)

    def test_the_man_page_is_clean_and_has_every_option(self):
        page = self.generated("man", "heaptally.1")
        done = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        for command in re.findall(r"^  ((?:perf )?[a-z]+)  ", run(HEAPTALLY, "--help"), re.M):
            self.assertIn(f"heaptally {command} ", done.stdout)
            for option in re.findall(
                r"^ +(?:-., )?(--\S+)", run(HEAPTALLY, *command.split(), "-h"), re.M
            ):
                self.assertIn(option, done.stdout)

    def test_bash_completes(self):
        script = """
            source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _heaptally; echo "${COMPREPLY[@]}"
        """
        for typed, words in self.COMPLETIONS.items():
            offered = run("bash", "-c", script, self.generated("bash"), "heaptally", *typed.split())
            self.assertEqual(sorted(offered.split()), words)

    def test_fish_completes(self):
        script = "source $argv[1]; complete -C $argv[2]"
        for typed, words in self.COMPLETIONS.items():
            arguments = self.generated("fish"), f"heaptally {typed}"
            offered = run("fish", "--no-config", "-c", script, *arguments, cwd=self.scratch)
            self.assertEqual(sorted(line.split("\t")[0] for line in offered.splitlines()), words)

    def test_zsh_completes(self):
        self.generated("zsh", "_heaptally")
        script = r"""
            zmodload zsh/zpty; zpty shell zsh -f -i
            zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D"
            zpty -w shell "PS1=; unsetopt list_ambiguous; echo SET''UP"
            zpty -r shell seen '*SETUP*'
            zpty -n -w shell "heaptally $2"$'\t'
            zpty -r shell seen "*$3*"; print -r -- $seen
        """
        for typed, words in self.COMPLETIONS.items():
            shown = run(
                "zsh",
                "-f",
                "-c",
                script,
                "zsh",
                self.scratch,
                typed,
                words[-1],
                timeout=60,
                env={**os.environ, "TERM": "dumb"},
            )
            for word in words:
                self.assertIn(word, shown)
