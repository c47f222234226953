"""Changes an installed tree's libraries to suit a manylinux wheel."""

import sys
from pathlib import Path

import lief

# The newest symbol versions that manylinux_2_34 lets a wheel ask of the system's GCC libraries.
NEWEST = {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}


def parse(file: Path) -> lief.ELF.Binary:
    binary = lief.ELF.parse(file)
    if binary is None:
        sys.exit(f"{file} is no ELF file")
    return binary


def remove_links(folder: Path) -> None:
    """A wheel would hold a second copy for each link. Only the name that is loaded stays."""
    for link in [path for path in folder.iterdir() if path.is_symlink()]:
        entries = parse(link).dynamic_entries
        if any(
            isinstance(e, lief.ELF.DynamicSharedObject) and e.name == link.name for e in entries
        ):
            link.resolve().replace(link)
        else:
            link.unlink()


def is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    if family not in NEWEST or not number[0].isdigit():
        return False
    return tuple(map(int, number.split("."))) > NEWEST[family]


def drop_new_versions(file: Path) -> None:
    """The wheel brings its own GCC libraries, but auditwheel takes these for needs of the system.

    Without its version, a symbol binds to the same definition in the bundled library.
    """
    binary = parse(file)
    dropped = [
        (library, name)
        for library in binary.symbols_version_requirement
        for name in [str(version.name) for version in library.get_auxiliary_symbols()]
        if is_too_new(name)
    ]
    if not dropped:
        return
    for symbol in binary.imported_symbols:
        version = symbol.symbol_version
        needed = version.symbol_version_auxiliary if version else None
        if version and needed and is_too_new(str(needed.name)):
            version.as_global()
    for library, name in dropped:
        library.remove_aux_requirement(name)
    binary.write(str(file))


def main(prefix: Path) -> None:
    libraries = prefix / "lib/onnx-parity"
    remove_links(libraries)
    for file in [*prefix.glob("bin/*"), *libraries.glob("*.so*")]:
        drop_new_versions(file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
