"""Debian's packages, from the mirror that this machine's apt uses. Nothing is installed."""

from support import output_of

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror_url():
    return output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[
        0
    ]


def unpack_package(name, folder, *, suite, component):
    """Download a package of any release of Debian, and return the folder of its files."""
    (folder / "lists/partial").mkdir(parents=True)
    source = f"deb [signed-by={_KEYRING}] {mirror_url()} {suite} {component}\n"
    (folder / "sources.list").write_text(source)
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder,
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in settings.items())]
    output_of(*apt, "update")
    output_of(*apt, "download", f"{name}/{suite}", cwd=folder)
    output_of("dpkg", "-x", *folder.glob("*.deb"), folder / "files")
    return folder / "files"
