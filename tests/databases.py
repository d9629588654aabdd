"""A real PostgreSQL on loopback, for the length of a block."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres(port, user, password, first_start):
    """As its image sets it up. PostgreSQL refuses to run as root."""
    binaries = max(Path("/usr/lib/postgresql").glob("*/bin"))
    folder, owner = Path(tempfile.mkdtemp()), "nobody" if os.geteuid() == 0 else None
    (folder / "password").write_text(password)
    if owner:
        shutil.chown(folder, owner)

    def run(program, *arguments, **options):
        subprocess.run(
            [binaries / program, *arguments], cwd=folder, user=owner, check=True, text=True, **options
        )

    try:
        run("initdb", "-D", "data", "-U", user, "--pwfile=password", "--auth=scram-sha-256", "--no-sync")
        run(
            "pg_ctl",
            "-D",
            "data",
            "-l",
            "log",
            "-t",
            "300",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder} -F",
            "start",
        )
        try:
            login = ["-h", "127.0.0.1", "-p", str(port), "-U", user, "-v", "ON_ERROR_STOP=1", "postgres"]
            run("psql", *login, input=first_start, env=os.environ | {"PGPASSWORD": password})
            yield
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")
    finally:
        shutil.rmtree(folder)
