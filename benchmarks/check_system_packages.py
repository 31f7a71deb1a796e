"""Checks that each conda package in project/tables/system.csv holds the file named beside it."""

import sys

from gpuimg.project.package_tables import read_table
from real_packages import files_of, find_package


def main() -> None:
    rows = [(row["conda"], row["gives"]) for row in read_table("system")]
    rows += [(f"gxx={row['gcc']}", "bin/g++") for row in read_table("compilers")]
    rows += [(f"gcc={row['gcc']}", "bin/gcc") for row in read_table("compilers")]
    missing = 0
    for spec, file in rows:
        package = find_package(spec)
        with files_of(package) as folder:
            is_there = (folder / file).exists() or (folder / file).is_symlink()
        print(f"{'ok' if is_there else 'MISSING':<8}{file:<26}{package.file}")
        missing += not is_there
    sys.exit(bool(missing))


if __name__ == "__main__":
    main()
